"""Replies as proxies frame them, and connections that are kept, closed or cut."""

import random
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from opensearchpy import exceptions

from retriever.cluster import wire
from retriever.cluster.hosts import host_of
from retriever.cluster.wire import HostConnection, Limits

BODY = '{"text": "Zürich"}'.encode()
SIZED = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(BODY), BODY)
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\n%s\r\n10\r\n%s\r\n0\r\n\r\n" % (
    BODY[:3],
    BODY[3:],
)


@contextmanager
def answering(reply, requests_a_socket=1):
    """Sends `reply` in random pieces. Yields the connection, and for each socket the requests that came over it."""
    sockets, chance = [], random.Random(len(reply))

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as client:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    sockets.append(own := [])
                    while len(own) < requests_a_socket and (request := client.recv(4096)):
                        own.append(request)
                        rest = reply
                        while rest:
                            rest = rest[client.send(rest[: chance.randint(1, 20)]) :]
                            time.sleep(0.001)
                closed.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        closed = threading.Event()
        threading.Thread(target=serve, daemon=True).start()
        connection = HostConnection(host="127.0.0.1", port=listener.getsockname()[1])
        yield connection, sockets, closed
        connection.close()


def send(connection, path="/", params=None, body=None):
    return connection.perform_request("POST", path, params, body, Limits(10, time.monotonic() + 10))[2]


@pytest.mark.parametrize(
    "reply",
    [SIZED, CHUNKED, b"HTTP/1.0 200 OK\r\n\r\n" + BODY, b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + SIZED],
    ids=["sized", "chunked", "until closed", "after hints"],
)
def test_every_framing_gives_the_same_body(reply):
    with answering(reply) as (connection, _, _):
        assert send(connection) == BODY


@pytest.mark.parametrize("reply", [SIZED[:-1], CHUNKED[:-5], SIZED[:20], b"", b"SSH-2.0-OpenSSH_9.2\r\n"])
def test_a_reply_that_is_cut_or_no_http_is_a_lost_connection(reply):
    with answering(reply) as (connection, _, _), pytest.raises(exceptions.ConnectionError):
        send(connection)


def test_a_socket_is_kept_until_the_host_closes_it():
    with answering(SIZED, requests_a_socket=2) as (connection, sockets, closed):
        assert [send(connection), send(connection)] == [BODY, BODY]
        assert closed.wait(10)
        assert send(connection) == BODY
        assert [len(requests) for requests in sockets] == [2, 1]


def test_a_refusal_before_the_body_is_read_keeps_its_status():
    refusal = b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
    with answering(refusal) as (connection, _, _), pytest.raises(exceptions.TransportError) as caught:
        send(connection, body=b" " * 50_000_000)
    assert caught.value.status_code == 413


def test_a_name_cannot_add_to_the_request():
    with answering(SIZED) as (connection, sockets, _):
        send(connection, "/ä b?c#\r\nx: y/_search", {"routing": "a&b=\r\n"})
    assert sockets[0][0].split(b"\r\n")[0] == (
        b"POST /%C3%A4%20b%3Fc%23%0D%0Ax:%20y/_search?routing=a%26b%3D%0D%0A HTTP/1.1"
    )


def test_a_prefix_is_sent_as_it_was_written():
    with answering(SIZED) as (connection, sockets, _):
        connection.url_prefix = "/" + host_of("http://host/a;v=1/t=x+y/$z%20/100%")["url_prefix"]
        send(connection)
    assert sockets[0][0].startswith(b"POST /a;v=1/t=x+y/$z%20/100%25/ ")


def test_an_interrupt_while_a_reply_is_parsed_stays_an_interrupt(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(wire._Reply, "on_body", interrupted)
    with answering(SIZED) as (connection, _, _), pytest.raises(KeyboardInterrupt):
        send(connection)


def test_credentials_that_cannot_be_refreshed_are_a_passing_failure():
    def sign(*_):
        raise RuntimeError("expired")

    with pytest.raises(exceptions.ConnectionError, match="expired"):
        send(HostConnection(http_auth=sign))


def test_a_forked_process_opens_a_socket_of_its_own(monkeypatch):
    with answering(SIZED, requests_a_socket=2) as (connection, sockets, _):
        send(connection)
        monkeypatch.setattr(wire.os, "getpid", lambda: -1)
        send(connection)
    assert [len(requests) for requests in sockets] == [1, 1]
