<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0"
          xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
          xsi:schemaLocation="http://maven.apache.org/ASSEMBLY/2.2.0 https://maven.apache.org/xsd/assembly-2.2.0.xsd">
  <id>archive</id>
  <formats>
    <format>tar.gz</format>
  </formats>
  <files>
    <file>
      <source>src/dist/bin/recordcache</source>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
      <lineEnding>unix</lineEnding>
    </file>
    <file>
      <source>${project.build.directory}/recordcache.jar</source>
      <outputDirectory>lib</outputDirectory>
      <fileMode>0644</fileMode>
    </file>
    <file>
      <source>src/dist/plugins/README.txt</source>
      <outputDirectory>plugins</outputDirectory>
      <fileMode>0644</fileMode>
    </file>
    <!-- bash-completion looks here for a command that it finds in bin. -->
    <file>
      <source>${project.build.directory}/completion.bash</source>
      <outputDirectory>share/bash-completion/completions</outputDirectory>
      <destName>recordcache</destName>
      <fileMode>0644</fileMode>
    </file>
    <file>
      <source>../LICENSE</source>
      <fileMode>0644</fileMode>
    </file>
  </files>
</assembly>
