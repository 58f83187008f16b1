import numpy as np

from regions.edge_reports import EdgeReport
from regions.serialization import ZeroCopyArrays, pack_message
from zorbi.runtime.rpc import FutureList, RpcServer, encode_call, unpack_value


def call_server(server, method, *arguments, target_index=0):
    header, flat_arguments = encode_call(target_index, method, arguments)
    return unpack_value(server.call_method(header, *map(pack_message, flat_arguments)))


def test_future_lists_are_regrouped_between_plain_arguments():
    arguments = FutureList([1, 2]), [3], FutureList(), "four"
    assert len(encode_call(0, print, arguments)[1]) == 4
    assert call_server(RpcServer(0), lambda *values: values, *arguments) == (0, *arguments)


def test_named_tuples_keep_their_class():
    report = EdgeReport(np.arange(3, dtype=np.float32), None)
    (received,) = call_server(RpcServer(None), lambda _, value: [value], report)
    assert type(received) is EdgeReport
    np.testing.assert_array_equal(received.costs, report.costs, strict=True)


def test_selected_member_is_a_target():
    server = RpcServer({"member": [5, 6]})
    server.add_member(encode_call(0, lambda actor: actor["member"], ())[0])
    assert call_server(server, sum, target_index=1) == 11


def test_zero_copy_arrays_are_counted_but_not_packed():
    array = np.zeros(100, np.float32)
    server = RpcServer(ZeroCopyArrays([array]))
    assert call_server(server, lambda arrays: arrays)[0] is array
    assert server.bytes_sent == array.nbytes
