"""Region records as stored bytes. Hosts encode their own records, in parallel."""

from regions.host import RegionHost
from regions.records import RegionRecord
from regions.serialization import deserialize_value, serialize_value
from zorbi.storage.format_v1 import REGION_RECORD


def encode_record(record: RegionRecord) -> bytes:
    return serialize_value(REGION_RECORD.encode_value(record))


def decode_record(data: bytes) -> RegionRecord:
    return REGION_RECORD.decode_value(deserialize_value(data))


def dump_records(host: RegionHost, start_index: int, end_index: int) -> list[bytes]:
    """Encode the records of a range of regions, indexed from the host's first region."""
    return [encode_record(record) for record in host.export_records(start_index, end_index)]


def load_records(host: RegionHost, start_index: int, records: list[bytes]) -> None:
    """Restore consecutive regions from the output of `dump_records` on any host."""
    host.import_records(start_index, [decode_record(data) for data in records])
