<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <!-- No parent: its managed versions would replace the kafka-clients and codecs that each engine ships. -->
  <groupId>io.recordcache</groupId>
  <artifactId>recordcache-engines</artifactId>
  <version>0.3.0</version>
  <packaging>pom</packaging>

  <name>recordcache-engines</name>
  <description>A Spark job and a Flink job that know nothing of recordcache, for testing the proxy.</description>

  <modules>
    <module>spark</module>
    <module>flink</module>
  </modules>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
    <project.build.sourceEncoding>UTF-8</project.build.sourceEncoding>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
  </properties>

  <build>
    <finalName>job</finalName>
    <pluginManagement>
      <plugins>
        <plugin>
          <artifactId>maven-resources-plugin</artifactId>
          <version>3.5.0</version>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <version>3.16.0</version>
          <configuration>
            <proc>none</proc>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-surefire-plugin</artifactId>
          <version>3.5.6</version>
        </plugin>
        <!-- The jar runs where it was built: it names its libraries in the local repository. -->
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <version>3.5.1</version>
          <configuration>
            <archive>
              <manifest>
                <mainClass>${job.class}</mainClass>
                <addClasspath>true</addClasspath>
                <classpathLayoutType>repository</classpathLayoutType>
                <classpathPrefix>${settings.localRepository}</classpathPrefix>
              </manifest>
              <manifestEntries>
                <Add-Opens>${job.opens}</Add-Opens>
              </manifestEntries>
            </archive>
          </configuration>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
