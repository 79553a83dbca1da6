"""Buckets, web servers and SFTP."""

import gzip
import ssl
import subprocess
import time

import pytest

import lakes
import servers
from command import Pipe, counts, finish, floodmark, report_of
from relays import Proxy

NEW = {"filesystem_incremental": True}


def test_a_buckets_files_are_loaded_once_each(drop, bucket):
    root = bucket.new_folder()
    drop.uri = bucket.uri(f"{root}/in/*.csv*")
    bucket.put(f"{root}/in/a.csv", b"id\n1\n")
    drop.load(**NEW)
    bucket.put(f"{root}/in/b c.csv.gz", gzip.compress(b"id\n2\n"))
    assert [counts(drop.load(**NEW))[0] for _ in range(2)] == [1, 0]
    bucket.put(f"{root}/in/a.csv", b"id\n3\n")
    assert "a.csv has changed" in drop.fails(**NEW)
    assert drop.dest.rows("t") == [(1,), (2,)]


def test_an_object_rewritten_within_a_second_is_seen_to_have_changed(light, s3):
    path = f"{s3.new_folder()}/a.csv"
    options = {"source_uri": s3.uri(path), "source_table": None} | NEW
    time.sleep(1 - time.time() % 1)
    s3.put(path, b"id\n1\n")
    light.load(**options)
    s3.put(path, b"id\n2\n")
    assert "a.csv has changed" in light.fails(**options)


def test_the_path_may_be_given_as_the_table(drop, bucket):
    root = bucket.new_folder()
    bucket.put(f"{root}/in/orders.2025.csv", b"id\n1\n")
    for in_uri, as_table in [("", f"{root}/in/orders.2025.csv"), (root, "in/*.csv")]:
        drop.load(source_uri=bucket.uri(in_uri), source_table=as_table, strategy="append")
    assert drop.dest.rows("t") == [(1,), (1,)]


def test_a_failed_run_leaves_an_object_as_it_was(pipe, bucket):
    both, path = pipe("postgres", "sqlite"), f"{bucket.new_folder()}/a.csv"
    both.source.run(
        "CREATE TABLE t AS SELECT g, repeat('x', 999) AS v FROM generate_series(1, 20000) g"
    )
    both.load(dest_uri=bucket.uri(path), sql_limit=1, select="g")
    assert "division by zero" in both.fails(dest_uri=bucket.uri(path), where="1 / (20000 - g) >= 0")
    assert bucket.system.open_input_stream(path).read() == b"g\n1\n"
    assert bucket.files(path.split("/")[0]) == [path]


@pytest.mark.long(bucket="az")
def test_runs_that_race_for_a_folder_double_nothing(database, bucket):
    both = Pipe(database("postgres"), lakes.create("parquet", bucket))
    both.source.run("CREATE TABLE t (id int PRIMARY KEY)")
    for n in range(3):
        both.source.insert("t", (n,))
        runs = [both.start(strategy="append", cursor="id") for _ in range(3)]
        assert sum(counts(report_of(finish(run)))[0] for run in runs) == 1
    assert both.dest.rows("t") == [(0,), (1,), (2,)]


def test_a_commit_in_a_bucket_does_not_overwrite_another_writers(pipe, bucket):
    both, table = pipe("postgres", "sqlite"), f"{bucket.new_folder()}/t"
    options = {"dest_uri": bucket.uri(table[:-2], delta=True), "strategy": "append", "cursor": "id"}
    options["state_name"] = "shop"
    both.source.run("CREATE TABLE t AS SELECT 1 AS id")
    both.load(**options)
    both.source.insert("t", (2,))
    theirs, taken = b'{"commitInfo":{"operation":"THEIRS"}}', f"{table}/_delta_log/{1:020}.json"
    with Proxy(both.source, b"COPY (", lambda: bucket.put(taken, theirs)) as proxy:
        assert "Retry" not in both.load(source_uri=proxy.uri, **options)["stderr"]
    assert bucket.system.open_input_stream(taken).read() == theirs
    assert [path[-6:] for path in bucket.files(f"{table}/_delta_log")] == [
        "0.json",
        "1.json",
        "2.json",
    ]
    assert both.verify(dest_uri=options["dest_uri"])["destination_rows"] == 2


@pytest.mark.long(bucket="az")
def test_an_iceberg_table_in_a_bucket_takes_a_merge(light, bucket, tmp_path):
    uri = f"iceberg+sqlite:///{tmp_path}/catalog.db{bucket.options}"
    uri += f"&warehouse={bucket.scheme}://{bucket.new_folder()}/lake"
    light.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)", "INSERT INTO t VALUES (1, 'a')"
    )
    light.load(dest_uri=uri, partition_by="v")
    light.source.run("UPDATE t SET v = 'b c'")
    assert counts(light.load(dest_uri=uri, strategy="merge")) == (0, 1, 0)
    assert light.verify(dest_uri=uri)["destination_rows"] == 1


def test_a_delta_table_in_a_bucket_takes_a_merge(light, bucket):
    uri = bucket.uri(f"{bucket.new_folder()}/lake", delta=True)
    light.source.run(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT)", "INSERT INTO t VALUES (1, 'a')"
    )
    light.load(dest_uri=uri, partition_by="v")
    light.source.run("UPDATE t SET v = 'b c'")
    assert counts(light.load(dest_uri=uri, strategy="merge")) == (0, 1, 0)
    assert light.verify(dest_uri=uri)["destination_rows"] == 1


def test_no_secret_of_a_bucket_is_shown_or_stored(drop, s3):
    root = s3.new_folder()
    s3.put(f"{root}/a.csv", b"id\n1\n")
    drop.uri = s3.uri(f"{root}/a.csv")
    said = [drop.load(verbose=True, **NEW), drop.state("show"), drop.dest.rows("_floodmark_state")]
    for wrong in [
        drop.uri.replace("-secret", "-wrong"),
        drop.uri.replace("?", "&"),
        drop.uri.replace("access_key=", "key="),
    ]:
        result = floodmark(*drop.arguments(source_uri=wrong))
        assert result.returncode in (1, 2)
        said.append(result.stderr)
    assert "CANARY" not in str(said)


def test_a_web_address_is_a_source(drop):
    drop.put("a b.csv", "id\n1\n")
    with servers.web(drop.folder) as site:
        drop.uri = f"{site}/a b.csv?token=CANARY#delimiter=;"
        assert [counts(drop.load(**NEW))[0] for _ in range(2)] == [1, 0]
        assert "CANARY" not in str(drop.state("show"))
        assert "does not exist" in drop.fails(source_uri=f"{site}/b.csv")
        assert "only be a source" in drop.fails(2, dest_uri=f"{site}/b.csv")


def test_a_download_that_breaks_off_is_fetched_again(drop):
    broken = []

    class BreaksOnce(servers.QuietHandler):
        def copyfile(self, source, output):
            output.write(source.read() if broken else source.read(5))
            broken.append(True)

    drop.put("a.csv", "id\n1\n2\n")
    with servers.web(drop.folder, BreaksOnce) as site:
        assert "Retry 1" in drop.load(source_uri=f"{site}/a.csv")["stderr"]
    assert drop.dest.rows("t") == [(1,), (2,)]


def test_https_checks_the_certificate(drop, tmp_path):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    drop.put("a.csv", "id\n1\n")
    with servers.web(drop.folder, tls=tls) as site:
        drop.uri = f"{site}/a.csv"
        assert "certificate" in drop.fails()
        trusting = floodmark(*drop.arguments(json=True), env={"SSL_CERT_FILE": str(certificate)})
        assert counts(report_of(trusting))[0] == 1


@pytest.fixture
def sftp(drop, tmp_path):
    (tmp_path / "home").mkdir()
    drop.put("in/a.csv", "id\n1\n").put("in/more files/b #1.csv", "id\n2\n")
    with servers.sftp(drop.folder, tmp_path / "home") as server:
        yield server


def test_sftp_takes_files_and_globs(drop, sftp):
    server, known_hosts = sftp
    for path, rows in [("in/a.csv", 1), ("in/**/*.csv", 1), ("in", 0)]:
        drop.uri = f"sftp://{server}/{path}?known_hosts={known_hosts}"
        assert counts(drop.load(**NEW))[0] == rows
    (drop.folder / "in/a.csv").rename(drop.folder / "in/z.csv")
    drop.load(**NEW)
    assert drop.dest.rows("t") == [(1,), (2,)]
    error = drop.fails(source_uri=drop.uri.replace("-secret", "-wrong"))
    assert "denied" in error and "CANARY" not in error


def test_sftp_refuses_a_host_key_that_it_does_not_know(drop, sftp):
    server, known_hosts = sftp
    drop.uri = f"sftp://{server}/in/a.csv?known_hosts={known_hosts}"
    known_hosts.write_text(known_hosts.read_text().replace("127.0.0.1", "127.0.0.2"))
    assert "host key" in drop.fails()
    known_hosts.unlink()
    assert "host key" in drop.fails() and drop.dest.tables() == []
