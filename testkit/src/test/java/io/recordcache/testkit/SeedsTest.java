package io.recordcache.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.lifecycle.AddLifecycleHook;
import net.jqwik.api.lifecycle.AfterContainer;
import net.jqwik.api.lifecycle.AroundPropertyHook;
import net.jqwik.api.lifecycle.BeforeContainer;
import net.jqwik.api.lifecycle.PropertyExecutionResult;
import net.jqwik.api.lifecycle.PropertyExecutor;
import net.jqwik.api.lifecycle.PropertyLifecycleContext;

class SeedsTest {
  private static final String PROPERTY = "recordcache.seed";
  private static String before;

  @BeforeContainer
  static void giveSeed() {
    before = System.setProperty(PROPERTY, "42");
  }

  @AfterContainer
  static void restoreSeed() {
    if (before == null) {
      System.clearProperty(PROPERTY);
    } else {
      System.setProperty(PROPERTY, before);
    }
  }

  @Property(tries = 1)
  @AddLifecycleHook(RequireSeed.class)
  void aPropertyGetsTheGivenSeed(@ForAll long any) {}

  static final class RequireSeed implements AroundPropertyHook {
    @Override
    public PropertyExecutionResult aroundProperty(
        PropertyLifecycleContext context, PropertyExecutor property) {
      PropertyExecutionResult result = property.execute();
      assertThat(result.seed()).hasValue("42");
      return result;
    }
  }

  @Example
  void otherTestsGetTheGivenSeed() {
    assertThat(Seeds.forTest(SeedsTest.class)).isEqualTo(42);
    assertThat(Seeds.upTo(10)).containsExactly(42L);
  }
}
