"""Reads a server's metrics as Prometheus does."""

import time

from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import http_get, wait_until


def families(server):
    status, text = http_get(f"http://{server.http_address}/metrics")
    assert status == 200
    return list(text_string_to_metric_families(text))


def metric(server, name, /, **labels):
    """The sum of the samples that have this name and these labels."""
    samples = (sample for family in families(server) for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())


def surveyed(server):
    """The samples, by metric, once the monitor has made a whole pass that began after this call."""
    called = time.monotonic()

    def attempt():
        waited = time.monotonic() - called
        samples = {family.name: family.samples for family in families(server)}
        return samples["statewell_monitor_age_seconds"][0].value < waited and samples

    return wait_until(attempt, 120)
