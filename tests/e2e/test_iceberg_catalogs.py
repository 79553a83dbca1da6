"""Iceberg's catalogs as they are deployed: behind logins and TLS, with the files in a bucket."""

import hashlib
import hmac
import json
import re
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

import database_servers
from command import counts, error_of, floodmark, report_of
from fronts import Front, reply
from servers import SECRET
from test_delta import MERGE, TABLE, rows

pytestmark = pytest.mark.xdist_group("iceberg_rest")


@pytest.fixture
def rest(pipe):
    both = pipe("postgres", "iceberg_rest")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    return both


def refusal(status, message):
    return reply(status, json.dumps({"error": {"message": message, "code": status}}))


def ask_catalog(both, request):
    """Returns the real catalog's status and JSON."""
    url = f"http://{both.dest.address.split('/')[0]}{request.target}"
    sent = urllib.request.Request(url, request.body or None, {"Content-Type": "application/json"})
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sent) as answer:
            return answer.status, json.load(answer)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def is_commit(request):
    return b'"updates"' in request.body


def test_a_bearer_token_goes_over_tls_and_is_never_shown(rest, tmp_path):
    def check(request):
        sent = request.headers.get("authorization")
        return None if sent == f"Bearer {SECRET}" else refusal(401, f"{sent} is not valid")

    tls = database_servers.certificate(tmp_path)
    with Front(rest.dest.uri, check, tls) as front:

        def run(options, **env):
            uri = f"{front.uri}?{options}"
            return floodmark(*rest.arguments(dest_uri=uri, json=True, verbose=True), env=env)

        results = [
            run(f"rest_use_ssl=true&token={SECRET}"),
            run(f"rest_use_ssl=true&token={SECRET}-wrong", SSL_CERT_FILE=tls[0]),
            run(f"rest_use_ssl=true&token={SECRET}", SSL_CERT_FILE=tls[0]),
        ]
    assert "SSL_CERT_FILE" in results[0].stderr and "turned down the login" in results[1].stderr
    assert counts(report_of(results[2])) == (1, 0, 0) and "CANARY" not in str(
        [(each.stdout, each.stderr) for each in results]
    )


def test_client_credentials_get_a_token_and_another_when_it_expires(rest):
    given, uses = [], []

    def check(request):
        if request.path == "/login":
            form = dict(urllib.parse.parse_qsl(request.body.decode()))
            wanted = {"grant_type": "client_credentials", "client_id": "loader", "scope": "a b"}
            if form != wanted | {"client_secret": f"{SECRET}&:"}:
                return reply(401, json.dumps({"error_description": f"not {form['client_secret']}"}))
            given.append(f"token{len(given)}")
            return reply(200, json.dumps({"access_token": given[-1], "token_type": "bearer"}))
        uses.append(request.headers["authorization"])
        is_valid = uses[-1] == f"Bearer {given[-1]}" and uses.count(uses[-1]) <= 2
        return None if is_valid else refusal(419, "expired")

    with Front(rest.dest.uri, check) as front:
        uri = f"{front.uri}?oauth2_server_uri=http://127.0.0.1:{front.port}/login&scope=a%20b"
        assert rest.load(dest_uri=f"{uri}&credential=loader:{SECRET}%26:")["stderr"] == ""
        error = rest.fails(dest_uri=f"{uri}&credential=loader:{SECRET}")
    assert len(given) > 1 and "turned down the credential" in error and "CANARY" not in error


def signature_of(request, secret):
    """Signature Version 4, as services other than S3 compute it."""
    scope, names = re.search(
        r"=\w+/(\S+), *SignedHeaders=(\S+),", request.headers["authorization"]
    ).groups()
    query = sorted(
        f"{name}={urllib.parse.quote(value, '')}" for name, value in request.parameters.items()
    )
    lines = [request.method, urllib.parse.quote(request.path), "&".join(query)]
    lines += [f"{name}:{request.headers[name]}" for name in names.split(";")]
    lines += ["", names, hashlib.sha256(request.body).hexdigest()]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}",
    ]:
        key = hmac.digest(key, part.encode(), "sha256")
    return scope.split("/")[1:3], key.hex()


@pytest.mark.parametrize("is_in_uri", [True, False])
def test_requests_are_signed_with_sigv4(rest, is_in_uri):
    def check(request):
        scope, signature = signature_of(request, SECRET)
        is_signed = request.headers["authorization"].endswith(signature)
        return None if is_signed and scope == ["eu-north-1", "glue"] else refusal(403, "unsigned")

    keys = {"access_key_id": "tester", "secret_access_key": SECRET, "session_token": "today"}
    options = {"signing_name": "glue", "region": "eu-north-1", "warehouse": "arn:aws:a/b"}
    query = urllib.parse.urlencode(options | (keys if is_in_uri else {}))
    env = {} if is_in_uri else {f"AWS_{name.upper()}": value for name, value in keys.items()}
    with Front(rest.dest.uri, check) as front:
        arguments = rest.arguments(
            dest_uri=f"{front.uri}?{query}", dest_table="a.b.my t", json=True
        )
        assert counts(report_of(floodmark(*arguments, env=env))) == (1, 0, 0)


def test_the_catalog_can_give_the_credentials_of_a_bucket_and_new_ones_in_time(rest, s3):
    bucket, given = s3.new_folder(), []

    def vend(request):
        status, body = ask_catalog(rest, request)
        if (
            "metadata" in body
            and request.headers["x-iceberg-access-delegation"] == "vended-credentials"
        ):
            given.append(request.method)
            keys = {"s3.access-key-id": "tester", "s3.secret-access-key": SECRET}
            keys["s3.session-token-expires-at-ms"] = str(int(time.time() * 1000) + 2000)
            body["config"] = {"s3.endpoint": s3.delta_options["endpoint_url"]}
            body["storage-credentials"] = [
                {"prefix": f"s3://{bucket}", "config": keys},
                {"prefix": f"s3://{bucket}/default/other", "config": {"s3.access-key-id": "other"}},
            ]
        return reply(status, json.dumps(body))

    with Front(rest.dest.uri, vend) as front:
        # This catalog cannot reach the bucket itself, so its own files stay on the disk.
        uri = f"{front.uri}?bucket={bucket}&table.write.metadata.path=file://{rest.dest.root}/own"
        with rest.paused("before-commit", dest_uri=uri, **MERGE) as run:
            time.sleep(1.2)
        assert counts(report_of(run.result())) == (1, 0, 0) and given.count("POST") >= 3
        rest.source.run("UPDATE t SET v = 'b', ts = 2")
        assert counts(rest.load(dest_uri=uri, **MERGE)) == (0, 1, 0)
    rest.dest.settings |= {
        "s3.endpoint": s3.delta_options["endpoint_url"],
        "s3.region": "us-east-1",
    }
    rest.dest.settings |= {"s3.access-key-id": "tester", "s3.secret-access-key": SECRET}
    assert rest.dest.rows("t") == [(1, "b", 2)] and len(s3.files(f"{bucket}/default/t/data")) == 2


@pytest.mark.parametrize("status", [502, 409])
def test_a_commit_whose_reply_is_lost_counts_once(rest, status):
    lost = []

    def lose_one(request):
        if is_commit(request) and not lost:
            lost.append(ask_catalog(rest, request))
            return refusal(status, "the proxy tried twice")
        return None

    with Front(rest.dest.uri, lose_one) as front:
        assert counts(rest.load(dest_uri=front.uri, strategy="append")) == (1, 0, 0)
    assert lost[0][0] == 200 and rest.dest.rows("t") == [(1, "a", 1)]


def test_a_catalog_that_cannot_stage_a_table_and_has_a_prefix_will_do(rest):
    def hook(request):
        if request.path.endswith("/config"):
            return reply(200, json.dumps({"overrides": {"prefix": "our%2Fhouse"}, "defaults": {}}))
        if b'"stage-create":true' in request.body:
            return refusal(400, "Stage-create is currently not supported")
        assert "/v1/our%2Fhouse/" in request.target
        request.target = request.target.replace("our%2Fhouse/", "")
        return None

    with Front(rest.dest.uri, hook) as front:
        assert rest.load(dest_uri=front.uri, **MERGE)["stderr"] == ""
    assert rest.dest.rows("t") == [(1, "a", 1)]


def test_a_redirect_is_not_followed(rest):
    target = f"http://{rest.dest.address}/v1/config"
    with Front(rest.dest.uri, lambda _: reply(307, "", Location=target)) as front:
        assert "307" in rest.fails(dest_uri=f"{front.uri}?token={SECRET}")


@pytest.mark.parametrize(
    ("uri", "words"),
    [
        ("iceberg://127.0.0.1", "which kind of catalog"),
        ("iceberg+hadoop:///tmp", "rest, sqlite"),
        (f"iceberg+rest://me:{SECRET}@127.0.0.1", "no user in front"),
        (f"iceberg+rest://127.0.0.1?tokn={SECRET}", "Did you mean token"),
        (f"iceberg+rest://127.0.0.1?token={SECRET}%0AHost:x", "line break"),
        ("iceberg+rest://127.0.0.1?table.format-version=3", "format 2"),
        ("iceberg+sqlite:///no/such/catalog.db", "iceberg+sqlite:////absolute"),
    ],
)
def test_a_mistyped_uri_is_refused(light, uri, words):
    light.source.run("CREATE TABLE t (id INTEGER)")
    error = light.fails(2, dest_uri=uri)
    assert words in error and "CANARY" not in error


def test_a_sqlite_catalog_takes_ingestrs_options(pipe, tmp_path):
    both = pipe("postgres", "iceberg")
    both.source.run(TABLE, "INSERT INTO t VALUES (1, 'a', 1)")
    uri = f"iceberg+sqlite:///{both.dest.file}?table.owner=me&warehouse_path={tmp_path}/wh"
    assert "no namespace" in both.fails(2, dest_uri=f"{uri}&create_namespace=false")
    both.load(dest_uri=uri, dry_run=True)
    assert not Path(both.dest.file).exists() and not (tmp_path / "wh").exists()
    both.load(dest_uri=f"{uri}&table_path={{table}}/{{namespace}}&catalog_name=default")
    table = both.dest.table()
    assert (table.location(), table.properties["owner"]) == (
        f"file://{tmp_path}/wh/t/default",
        "me",
    )
    both.dest.export(rows(9), "append")
    both.load(dest_uri=f"{uri}&catalog_name=second", dest_table='a."../t"')
    assert (tmp_path / "wh/a/%2E%2E%2Ft/data").exists() and len(both.dest.rows("t")) == 2
    assert "default, second" in error_of(both.run(), 2)
