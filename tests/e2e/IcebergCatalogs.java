// Iceberg's own REST catalog. Each path /FOLDER/v1 is a catalog of its own in that folder, whose name
// is given in hex.
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;

public class IcebergCatalogs extends HttpServlet {
  private final Map<String, RESTCatalogServlet> catalogs = new ConcurrentHashMap<>();

  private static RESTCatalogServlet open(String hex) {
    String folder = new String(HexFormat.of().parseHex(hex));
    Configuration files = new Configuration();
    files.set("fs.file.impl", "org.apache.hadoop.fs.RawLocalFileSystem");
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(files);
    catalog.initialize(
        "default",
        Map.of(
            "uri", "jdbc:sqlite:" + folder + "/catalog.db",
            "warehouse", "file://" + folder,
            "io-impl", "org.apache.iceberg.hadoop.HadoopFileIO",
            "jdbc.schema-version", "V1",
            "clients", "1"));
    return new RESTCatalogServlet(new RESTCatalogAdapter(catalog));
  }

  @Override
  protected void service(HttpServletRequest request, HttpServletResponse response)
      throws ServletException, IOException {
    String[] steps = request.getRequestURI().split("/", 3);
    HttpServletRequest inner =
        new HttpServletRequestWrapper(request) {
          @Override
          public String getRequestURI() {
            return "/" + steps[2];
          }
        };
    catalogs.computeIfAbsent(steps[1], IcebergCatalogs::open).service(inner, response);
  }

  public static void main(String[] arguments) throws Exception {
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0])));
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new ServletHolder(new IcebergCatalogs()), "/*");
    server.setHandler(context);
    server.start();
    server.join();
  }
}
