import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from relevance_assets.evaluation import alerts
from relevance_assets.evaluation.webhook import message
from tests.support.project import case


@pytest.fixture
def webhook(workspace, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status < 300:
                server.texts.append(body["text"])
            self.send_response(server.status)
            self.send_header("Location", "/home")
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.texts = 200, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{server.server_port}/secret-path")
        workspace.configure(alerts={"webhook_url_env": "HOOK"}, gate={"max": {"noise_ratio": 0.4}})
        yield server
        server.shutdown()


def figures(text):
    return re.findall(r"\d\.\d+", text)


def test_the_webhook_hears_of_a_change_of_state_once_though_it_was_dead_then(workspace, webhook):
    webhook.status, said = 500, []
    workspace.complete([case("a", None, 5, 2)])
    alerts.deliver(workspace.project, said.append)
    (warning,) = said
    assert "$HOOK" in warning and "500" in warning and "secret-path" not in warning

    webhook.status = 200
    (alert,) = workspace.summarized([case("a", None, 2, 2)]).alerts
    assert (alert.kind, figures(alert.message)) == ("threshold", ["1.00", "0.4"])  # today's
    assert len(webhook.texts) == 1
    for _ in range(2):
        workspace.complete([case("a", None, 5, 5)])
    assert [figures(text) for text in webhook.texts] == [["0.50", "0.4"], ["0.00", "0.50", "0.4"]]
    stored = workspace.sql("SELECT state, delivery FROM alerts ORDER BY created_at")
    assert stored == [("raised", "sent"), ("resolved", "sent")]


def test_an_experiment_moves_no_alert(workspace, webhook):
    workspace.complete([case("a", None, 2)], limit=1)
    assert workspace.sql("FROM alerts") == webhook.texts == []


def test_a_failed_run_stands_until_one_succeeds_and_pages_nobody(workspace, webhook):
    for _ in range(2):
        alerts.run_failed(workspace.project, "support", "<!channel>", print)
    assert workspace.summarized([case("a", None, 5)]).alerts == []
    assert webhook.texts[0].endswith("&lt;!channel&gt;")
    assert len(webhook.texts) == 2


def test_a_system_that_stops_answering_altogether_raises_an_alert(workspace):
    standing = "SELECT subject FROM alerts WHERE current AND state = 'raised'"
    workspace.complete([case("a", 5, 4)])
    workspace.complete([case("a", None, 4)])
    assert workspace.sql(standing) == [("answer_score",)]
    workspace.complete([case("a", 5, 4)])
    assert workspace.sql(standing) == []


def test_a_wrong_address_that_redirects_to_a_home_page_is_no_delivery(workspace, webhook):
    webhook.status, said = 302, []
    alerts.run_failed(workspace.project, "support", "Broken.", said.append)
    assert "302" in said[0]
    assert workspace.sql("SELECT delivery FROM alerts") == [("pending",)]


def test_control_characters_do_not_reach_the_webhook(workspace, webhook):
    alerts.run_failed(workspace.project, "support", "a\x1b[31m\x07\u202eb\r\nc", print)
    assert webhook.texts[0].endswith("a[31mb c")


def test_an_alert_that_is_only_queued_is_not_called_sent_nor_sent_twice(workspace, webhook):
    webhook.status, said = 202, []
    alerts.run_failed(workspace.project, "support", "Broken.", said.append)
    alerts.deliver(workspace.project, said.append)
    assert (len(said), len(webhook.texts)) == (1, 1)
    assert "202" in said[0]
    assert workspace.sql("SELECT delivery FROM alerts") == [("accepted",)]


@pytest.mark.parametrize("host", ["a.logic.azure.com", "a.environment.api.powerplatform.com:443"])
def test_a_teams_workflow_gets_the_card_that_it_posts(host):
    body = message(f"https://{host}/workflows/1", ["a < b", "c"])
    (attachment,) = body["attachments"]
    assert [block["inlines"][0]["text"] for block in attachment["content"]["body"]] == [
        "a < b",
        "c",
    ]
    assert message("https://hooks.example.com/1", ["c"]) == {"text": "c", "mrkdwn": False}
