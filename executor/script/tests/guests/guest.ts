// ANCHOR: imports
@external("framebeat", "read_argument")
declare function readArgument(argument: u64, buffer: u64): u32;

@external("game", "say")
declare function say(text: u64): void;

function view(buffer: ArrayBuffer): u64 {
  return (u64(buffer.byteLength) << 32) | u64(changetype<usize>(buffer));
}

export function greet(name: u64): void {
  const bytes = new ArrayBuffer(i32(name >> 32));
  readArgument(name, view(bytes));
  say(view(String.UTF8.encode("hello, " + String.UTF8.decode(bytes))));
}
// ANCHOR_END: imports

const ores = new Map<u32, i32>().set(0, 3).set(1, 9);

export function hardness(ore: u32): i32 {
  return ores.get(ore);
}

export function roll(): f64 {
  console.log("rolling");
  return Math.random();
}
