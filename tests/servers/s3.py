"""SeaweedFS, which speaks S3. Its `public` bucket needs no key, and stands in for Google's too."""

import json
from contextlib import contextmanager

import boto3
from botocore.config import Config

from servers.launch import HOST, conda, free_port, running, scratch

KEY, SECRET = "testkey", "testsecret"
BUCKETS = ("private", "public")
IDENTITIES = [
    {"name": "anonymous", "actions": ["Read:public", "List:public"]},
    {
        "name": "test",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "Write", "List"],
    },
]


@contextmanager
def serving():
    """The endpoint, and a client that may write."""
    weed = conda("seaweedfs") / "bin" / "weed"
    ports = {f"{part}.port": free_port() for part in ("master", "volume", "filer", "s3")}
    ports |= {f"{name}.grpc": free_port() for name in ports}
    endpoint = f"http://{HOST}:{ports['s3.port']}"
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=endpoint,
        aws_access_key_id=KEY,
        aws_secret_access_key=SECRET,
        config=Config(retries={"total_max_attempts": 1}),
    )

    def ready():
        for bucket in set(BUCKETS) - {each["Name"] for each in client.list_buckets()["Buckets"]}:
            client.create_bucket(Bucket=bucket)
        for bucket in BUCKETS:  # each is given its volumes at its first write
            client.put_object(Bucket=bucket, Key="ready", Body=b"ready" * 1000)

    with scratch() as folder:
        (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
        options = ports | {
            "dir": folder,
            "ip": HOST,
            "ip.bind": HOST,
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 256,
            "volume.max": 50,
            "s3": "true",
            "s3.port.iceberg": 0,
            "s3.config": folder / "s3.json",
        }
        with running([weed, "server", *(f"-{k}={v}" for k, v in options.items())], ready):
            yield endpoint, client
