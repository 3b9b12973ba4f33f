"""Prints each new or edited issue of a GitHub repository once, as a line of JSON. Run it from cron.

    python examples/poller.py https://api.github.com/repos/OWNER/REPO/issues >> issues.jsonl

Set GITHUB_TOKEN for a private repository, and STATEWELL_ADDRESS if the server is on another machine.
"""

import argparse
import json
import os
import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode, urljoin

import urllib3

import statewell

RETRIES = urllib3.Retry(3, backoff_factor=0.2, status_forcelist=[429, 500, 502, 503, 504])


def fetch_issues(url: str, since: str) -> Iterator[dict[str, Any]]:
    headers = {"Accept": "application/json"}
    if token := os.environ.get("GITHUB_TOKEN"):
        headers["Authorization"] = f"Bearer {token}"
    # Newest first: an issue that is edited meanwhile moves to a page already read, and pushes no other out of sight.
    query = {"since": since, "state": "all", "sort": "updated", "direction": "desc", "per_page": 100}
    page = f"{url}{'&' if '?' in url else '?'}{urlencode(query)}"
    while page:
        reply = urllib3.request("GET", page, headers=headers, timeout=30, retries=RETRIES)
        if reply.status != 200:
            raise urllib3.exceptions.HTTPError(f"{url} answered {reply.status} {reply.reason}")
        try:
            issues = reply.json()
        except ValueError:
            issues = None
        if not isinstance(issues, list):
            raise urllib3.exceptions.HTTPError(f"{url} gave no list of issues; see --help for the URL's form")
        yield from issues
        link = re.search(r'<([^>]+)>; *rel="next"', reply.headers.get("Link", ""))
        page = urljoin(page, link[1]) if link else ""


def handle_issue(issue: dict[str, Any]) -> None:
    # Flushed, because the issue counts as handled once this returns.
    print(json.dumps({field: issue[field] for field in ("number", "title", "state", "updated_at")}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("url", help="the repository's issues in GitHub's REST API; it also names the cursor")
    parser.add_argument("--start", default="2008-01-01T00:00:00Z", help="where the first run begins")
    arguments = parser.parse_args()

    try:
        with statewell.Client() as state:
            run = state.poll(
                arguments.url,
                lambda since: fetch_issues(arguments.url, since),
                handle_issue,
                id=lambda issue: issue["id"],
                cursor=lambda issue: issue["updated_at"],
                start=arguments.start,
            )
    except statewell.LeaseHeld as held:
        print(f"nothing to do: {held.holder} is still running", file=sys.stderr)
    except (statewell.StatewellError, urllib3.exceptions.HTTPError) as error:
        sys.exit(f"{error}\nthe next run carries on from here")
    else:
        print(f"handled {run.handled}, skipped {run.skipped}, cursor {run.cursor}", file=sys.stderr)


if __name__ == "__main__":
    main()
