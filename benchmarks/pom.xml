<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.recordcache</groupId>
    <artifactId>recordcache-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>recordcache-benchmarks</artifactId>
  <name>recordcache-benchmarks</name>
  <description>JMH suites and the demo.</description>

  <properties>
    <module.name>io.recordcache.benchmarks</module.name>
    <maven.deploy.skip>true</maven.deploy.skip>
    <maven.javadoc.skip>true</maven.javadoc.skip>
    <maven.source.skip>true</maven.source.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.recordcache</groupId>
      <artifactId>recordcache</artifactId>
    </dependency>
    <dependency>
      <groupId>io.recordcache</groupId>
      <artifactId>recordcache-pipeline</artifactId>
    </dependency>
    <dependency>
      <groupId>io.recordcache</groupId>
      <artifactId>recordcache-testkit</artifactId>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>1.37</version>
    </dependency>
  </dependencies>
</project>
