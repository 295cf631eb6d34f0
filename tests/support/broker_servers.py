"""A real RabbitMQ, and librdkafka's mock of a Kafka cluster, both on loopback."""

import ctypes
import os
import shutil
import socket
import uuid
from pathlib import Path

import pytest

from support.servers import HOST, Server, find_program

PASSWORD = "s3cret/p@ss"


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class RabbitMQ(Server):
    """Its TLS port wants the certificate in `cert.pem`, whose key is in `cert.key`."""

    program, driver_name = "rabbitmq-server", "aio_pika"
    most_bytes = 20_000

    def __init__(self):
        super().__init__()
        # Debian's command is a wrapper that changes to the system's own user and data.
        script = shutil.which("/usr/lib/rabbitmq/bin/rabbitmq-server") or self.path
        self.script, self.path = script, find_program("sh")
        self.epmd, self.openssl = find_program("epmd"), find_program("openssl")
        self.tls_port, self.epmd_port, self.node_port = (_free_port() for _ in range(3))

    def prepare(self):
        self._certify("ca", "-subj", "/CN=authority")
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        self._certify("cert", "-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}", *signed)
        settings = {
            "listeners.tcp.1": f"{HOST}:{self.port}",
            "listeners.ssl.1": f"{HOST}:{self.tls_port}",
            "ssl_options.cacertfile": self.folder / "ca.pem",
            "ssl_options.certfile": self.folder / "cert.pem",
            "ssl_options.keyfile": self.folder / "cert.key",
            "ssl_options.verify": "verify_peer",
            "ssl_options.fail_if_no_peer_cert": "true",
            "default_user": "lalia",
            "default_pass": PASSWORD,
            "max_message_size": self.most_bytes,
        }
        lines = (f"{key} = {value}\n" for key, value in settings.items())
        (self.folder / "rabbitmq.conf").write_text("".join(lines))
        (self.folder / "plugins").write_text("[].")

    def _certify(self, name, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes"]
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        self._run(self.openssl, "req", "-x509", *key, *files, *options)

    def command(self):
        # Started here, epmd is a child that ends with the server; Erlang would leave a daemon.
        return ["-c", '"$0" & exec "$1"', self.epmd, self.script]

    def account(self):
        loopback = "{" + HOST.replace(".", ",") + "}"
        settings = {
            "HOME": self.folder,
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": self.epmd_port,
            "ERL_FLAGS": "-start_epmd false",
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_DIST_PORT": self.node_port,
            "RABBITMQ_CONF_ENV_FILE": self.folder / "none",
            "RABBITMQ_CONFIG_FILE": self.folder / "rabbitmq.conf",
            "RABBITMQ_ADVANCED_CONFIG_FILE": self.folder / "none.config",
            "RABBITMQ_ENABLED_PLUGINS_FILE": self.folder / "plugins",
            "RABBITMQ_MNESIA_BASE": self.folder / "data",
            "RABBITMQ_LOG_BASE": self.folder,
            "RABBITMQ_LOGS": "-",
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": (
                f"+S 1 +sbwt none -kernel inet_dist_use_interface {loopback}"
            ),
        }
        return {"env": os.environ | {name: str(value) for name, value in settings.items()}}

    def ping(self):
        """It listens once it is ready."""
        socket.create_connection((HOST, self.tls_port)).close()

    def create(self, name):
        where = {"url": HOST, "port": self.port, "exchange_name": name, "queues": [name]}
        return {"type": "pika", **where, "username": "lalia", "password": PASSWORD}

    async def connect(self):
        return await self.driver.connect(
            host=HOST, port=self.port, login="lalia", password=PASSWORD
        )

    async def take(self, queue_name):
        """Empties a queue."""
        async with await self.connect() as connection:
            queue = await (await connection.channel()).declare_queue(queue_name, durable=True)
            messages = []
            while message := await queue.get(no_ack=True, fail=False):
                messages.append(message)
            return messages


class MockKafka:
    """It speaks Kafka's protocol over TCP, but has no SASL, no TLS and no disk."""

    TOO_LARGE, NOT_ENOUGH_REPLICAS = 10, 19  # error codes

    def __init__(self):
        self.client = pytest.importorskip("confluent_kafka")
        pytest.importorskip("aiokafka")
        bundled = Path(self.client.__file__).parents[1].glob("confluent_kafka.libs/librdkafka*")
        if not (path := next(bundled, None)):
            pytest.skip("confluent-kafka has no librdkafka of its own here")
        self._library = ctypes.CDLL(str(path))

    def __enter__(self):
        self._handle = self._call("new", 0, None, ctypes.create_string_buffer(512), 512)
        self._cluster = self._call("mock_cluster_new", self._handle, 1)
        self.url = ctypes.string_at(self._call("mock_cluster_bootstraps", self._cluster)).decode()
        return self

    def __exit__(self, *_):
        self._call("mock_cluster_destroy", self._cluster)
        self._call("destroy", self._handle)

    def stop(self):
        self._call("mock_broker_set_down", self._cluster, 1)

    def start(self):
        self._call("mock_broker_set_up", self._cluster, 1)

    def refuse_next(self, code):
        """Answers the next Produce request with this error."""
        codes = (ctypes.c_int * 1)(code)
        self._call("mock_push_request_errors_array", self._cluster, 0, 1, codes)

    def fresh(self):
        topic = uuid.uuid4().hex
        self._call("mock_topic_create", self._cluster, topic.encode(), 4, 1)
        return {"type": "kafka", "url": self.url, "topic": topic, "security_protocol": "plaintext"}

    def read(self, topic):
        """All that is in a topic."""
        settings = {"group.id": "test", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = self.client.Consumer({"bootstrap.servers": self.url, **settings})
        start = self.client.OFFSET_BEGINNING
        consumer.assign([self.client.TopicPartition(topic, number, start) for number in range(4)])
        records = []
        while sum(bool(record.error()) for record in records) < 4:
            records.append(consumer.poll(30))
        consumer.close()
        return [record for record in records if not record.error()]

    def _call(self, name, *arguments):
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))
