// The WebSocket client. ../protocol.py defines the messages.
// Every request gets exactly one binary reply, in order.

const HEADER_BYTES = 4;
const TYPED_ARRAYS_BY_DTYPE = {
  int8: Int8Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  int32: Int32Array,
  float64: Float64Array,
};

/** The inverse of `encode_reply`. Arrays become flat typed arrays that share `buffer`. */
function decodeReply(buffer) {
  const textBytes = new DataView(buffer).getUint32(0, true);
  const text = new TextDecoder().decode(new Uint8Array(buffer, HEADER_BYTES, textBytes));
  const arraysOffset = HEADER_BYTES + textBytes;
  return JSON.parse(text, (_key, value) => {
    if (!value?.dtype) return value;
    return new TYPED_ARRAYS_BY_DTYPE[value.dtype](buffer, arraysOffset + value.offset, value.size);
  });
}

/** Resolve to `sendRequest(command, parameters)`, which returns a promise of the reply. */
export function openConnection(onClose) {
  const socket = new WebSocket(`ws://${location.host}/run`);
  const pendingResolvers = [];
  socket.binaryType = "arraybuffer";
  socket.onmessage = ({ data }) => pendingResolvers.shift()(decodeReply(data));
  socket.onclose = onClose;

  function sendRequest(command, parameters = {}) {
    return new Promise((resolve) => {
      pendingResolvers.push(resolve);
      if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify([command, parameters]));
    });
  }
  return new Promise((resolve) => (socket.onopen = () => resolve(sendRequest)));
}
