import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.net.URI;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.connect.data.Struct;

/** Reads a publication or a MySQL table with Debezium's embedded engine, up to the row with a key. It writes nowhere. */
public class WithDebezium {
  public static void main(String[] arguments) throws Exception {
    URI source = new URI(arguments[0]);
    Long marker = Long.valueOf(arguments[2]);
    Properties settings = new Properties();
    settings.put("name", "bench");
    settings.put("topic.prefix", "bench");
    settings.put("database.hostname", source.getHost());
    settings.put("database.port", String.valueOf(source.getPort()));
    settings.put("database.user", source.getUserInfo().split(":")[0]);
    settings.put("database.password", source.getUserInfo().split(":")[1]);
    if (source.getScheme().equals("mysql")) {
      settings.put("connector.class", "io.debezium.connector.mysql.MySqlConnector");
      settings.put("database.server.id", "4242");
      settings.put("table.include.list", arguments[1]);
      settings.put("include.schema.changes", "false");
      settings.put("schema.history.internal", "io.debezium.storage.file.history.FileSchemaHistory");
      settings.put("schema.history.internal.file.filename", "schemas");
    } else {
      settings.put("connector.class", "io.debezium.connector.postgresql.PostgresConnector");
      settings.put("database.dbname", source.getPath().substring(1));
      settings.put("plugin.name", "pgoutput");
      settings.put("publication.name", arguments[1]);
    }
    settings.put("snapshot.mode", "no_data");
    settings.put("tombstones.on.delete", "false");
    settings.put("offset.storage.file.filename", "offsets");
    settings.put("offset.flush.interval.ms", "0");

    CompletableFuture<Void> done = new CompletableFuture<>();
    var engine = DebeziumEngine.create(Connect.class).using(settings)
        .using((success, message, error) -> done.completeExceptionally(new Exception(message, error)))
        .notifying((events, committer) -> {
          boolean hasMarker = false;
          for (var event : events) {
            hasMarker |= marker.equals(((Struct) event.value().key()).get("id"));
            committer.markProcessed(event);
          }
          committer.markBatchFinished();
          if (hasMarker) done.complete(null);
        }).build();
    new Thread(engine).start();
    try {
      done.get(10, TimeUnit.MINUTES);
    } catch (Exception error) {
      error.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
    Runtime.getRuntime().halt(0);
  }
}
