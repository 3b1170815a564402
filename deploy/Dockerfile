# After `mvn -q package -DskipTests`, from the root of the clone:
#   docker build -f deploy/Dockerfile -t recordcache:0.3.0 cli/target
#   docker run -v recordcache:/var/cache/recordcache -p 19092-19102:19092-19102 \
#     recordcache:0.3.0 -b kafka:9092 --advertise localhost
FROM eclipse-temurin:21-jre

ADD recordcache-0.3.0.tar.gz /opt/
RUN ln -s /opt/recordcache-0.3.0/bin/recordcache /usr/local/bin/recordcache \
 && useradd --uid 10001 --user-group --no-create-home recordcache \
 && install -d -m 700 -o recordcache -g recordcache /var/cache/recordcache
USER 10001:10001

# This makes the volume every command's default directory, so `docker exec` needs no --dir.
ENV XDG_CACHE_HOME=/var/cache
ENV RECORDCACHE_CDS=off
ENV RECORDCACHE_LISTEN=0.0.0.0:19092
ENV RECORDCACHE_METRICS=0.0.0.0:9404
# Half of the memory is left to the page cache, from which most hits come.
ENV JAVA_OPTS="-XX:MaxRAMPercentage=50 -XX:+ExitOnOutOfMemoryError"

VOLUME /var/cache/recordcache
# Each broker has a port after the first of these, unless --sni is given.
EXPOSE 19092 9404

HEALTHCHECK --start-period=60s CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/${RECORDCACHE_METRICS##*:} && printf 'GET /health HTTP/1.0\\r\\n\\r\\n' >&3 && read -r _ status _ <&3 && [ $status = 200 ]"]
ENTRYPOINT ["recordcache", "serve"]
