<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.recordcache</groupId>
    <artifactId>recordcache-parent</artifactId>
    <version>0.3.0</version>
  </parent>

  <artifactId>recordcache-pipeline</artifactId>
  <name>recordcache-pipeline</name>
  <description>Writes records, resumes from durable marks and processes one partition on many threads.</description>

  <properties>
    <module.name>io.recordcache.pipeline</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.recordcache</groupId>
      <artifactId>recordcache</artifactId>
    </dependency>
    <dependency>
      <groupId>io.recordcache</groupId>
      <artifactId>recordcache-testkit</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>net.jqwik</groupId>
      <artifactId>jqwik</artifactId>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.postgresql</groupId>
      <artifactId>postgresql</artifactId>
      <version>42.7.15</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.xerial</groupId>
      <artifactId>sqlite-jdbc</artifactId>
      <version>3.54.1.0</version>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
