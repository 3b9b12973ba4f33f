import subprocess
import sys

import pytest
import trustme
import yaml

from statewell_server.config import Config
from tests.support.processes import ROOT, STATEWELL, Process, environment, free_port, http_get


def health_check(variables):
    return subprocess.run([sys.executable, ROOT / "deploy/healthcheck.py"], env=variables, capture_output=True)


def settings(**variables):
    return environment(STATEWELL_LISTEN="127.0.0.1:0", STATEWELL_HTTP_LISTEN=f"127.0.0.1:{free_port()}", **variables)


def test_health_check_fails_with_the_reason_while_the_store_is_away():
    variables = settings(STATEWELL_STORE=f"postgresql://127.0.0.1:{free_port()}/absent")
    url = f"http://{variables['STATEWELL_HTTP_LISTEN']}/healthz"
    with Process([*STATEWELL, "serve"], lambda: http_get(url)[0] == 200, env=variables):
        result = health_check(variables)
    assert result.returncode == 1
    assert b"waiting for the store" in result.stderr


@pytest.mark.parametrize("mutual", [False, True])
def test_health_check_follows_a_server_that_uses_tls(tmp_path, mutual):
    pem, authority = tmp_path / "server.pem", trustme.CA()
    authority.issue_cert("statewell.example").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    variables = settings(
        STATEWELL_STORE="memory://",
        STATEWELL_TLS_CERT=str(pem),
        STATEWELL_TLS_KEY=str(pem),
        STATEWELL_TLS_CLIENT_CA=str(tmp_path / "ca.pem") if mutual else "",
    )
    with Process([*STATEWELL, "serve"], lambda: health_check(variables).returncode == 0, env=variables):
        pass
    assert health_check(variables).returncode == 1


def test_compose_file_gives_known_settings_and_publishes_only_on_loopback():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    given = {name for name in services["statewell"]["environment"] if name.startswith("STATEWELL_")}
    assert given <= {f"STATEWELL_{name.upper()}" for name in Config.__dataclass_fields__}
    assert {port.split(":")[0] for service in services.values() for port in service.get("ports", [])} == {"127.0.0.1"}
