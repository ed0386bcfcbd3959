"""The playground's server gives out its own files and nothing else."""

import http.client
from urllib.parse import urlsplit


def test_server_serves_only_its_own_files(playground_url):
    address = urlsplit(playground_url)
    assert address.hostname == "127.0.0.1"

    def status(path, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            return response.status

    assert status("/examples/mnist.py") == 200
    for path in ("/Makefile", "/../Makefile", "/examples/%2e%2e/Makefile", f"/examples/{__file__}", "/%00"):
        assert status(path) == 404, path
    assert status("/", Host="elsewhere.invalid") == 403


def test_port_in_use_is_a_clear_error(webjax, playground_url):
    port = urlsplit(playground_url).port
    result = webjax("playground", "--port", str(port))
    assert result.returncode == 1
    assert result.stderr.startswith(f"webjax: cannot listen on port {port}: ")
