// Writes a small ONNX model in protobuf's wire format. The field numbers are those of onnx.proto.

const FLOAT = 1;
const INT = 2;
const INTS = 7;

const varint = (n) => (n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)]);

/** `value` is an integer, a string, or a message as a list of fields. */
function field(number, value) {
  if (typeof value === "number") return [...varint(number << 3), ...varint(value)];
  const bytes = typeof value === "string" ? [...new TextEncoder().encode(value)] : value.flat();
  return [...varint((number << 3) | 2), ...varint(bytes.length), ...bytes];
}

function tensor(name, shape) {
  const sizes = shape?.map((size) => field(1, [field(1, size)]));
  return [field(1, name), field(2, [field(1, [field(1, FLOAT), sizes ? field(2, sizes) : []])])];
}

function attribute([name, value]) {
  const content = Array.isArray(value)
    ? [field(20, INTS), ...value.map((n) => field(8, n))]
    : [field(20, INT), field(3, value)];
  return field(5, [field(1, name), ...content]);
}

function node({ op, from, to, domain = "", ...attributes }) {
  const wiring = [...from.map((name) => field(1, name)), field(2, to)];
  return field(1, [...wiring, field(4, op), field(7, domain), ...Object.entries(attributes).map(attribute)]);
}

/** A model from the inputs x0, x1 and so on, which have these shapes, to the output y. */
export function model(nodes, shapes) {
  const inputs = shapes.map((shape, i) => field(11, tensor(`x${i}`, shape)));
  const graph = [...nodes.map(node), field(2, "workload"), ...inputs, field(12, tensor("y"))];
  const operatorSets = [field(8, [field(2, 17)]), field(8, [field(1, "com.microsoft"), field(2, 1)])];
  return new Uint8Array([field(1, 8), ...operatorSets, field(7, graph)].flat());
}
