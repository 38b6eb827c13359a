;; A mod for the voxel world. Blocks are 0 (air), 1 (stone) and 2 (water).
(module
  (import "voxel" "block" (func $block (param i32 i32 i32) (result i32)))
  (import "voxel" "set_block" (func $set_block (param i32 i32 i32 i32)))
  (import "voxel" "log" (func $log (param i64)))
  (import "framebeat" "timer_after" (func $after (param i64 i32 i64) (result i64)))
  (import "framebeat" "timer_captures" (func $captures (param i64) (result i32)))
  (import "framebeat" "read_argument" (func $read_argument (param i64 i64) (result i32)))

  ;; Bytes 0 to 15 hold a timer's captures. A view is its length << 32 | its address.
  (memory 1)
  (global $capture_bytes i64 (i64.const 0x10_00000000))
  (data (i32.const 16) "rules loaded")

  (func (export "_initialize")
    (call $log (i64.const 0x0c_00000010)))

  ;; Copies up to 32 bytes of the name to just after the greeting, and logs the two together.
  (data (i32.const 32) "welcome, ")
  (func (export "on_join") (param $name i64)
    (local $length i64)
    (local.set $length (i64.extend_i32_u (call $read_argument (local.get $name) (i64.const 0x20_00000029))))
    (call $log (i64.add (i64.shl (local.get $length) (i64.const 32)) (i64.const 0x09_00000020))))

  ;; A face shows against air, and stone shows through water.
  (func (export "face_visible") (param $own i32) (param $x i32) (param $y i32) (param $z i32) (result i32)
    (local $other i32)
    (local.set $other (call $block (local.get $x) (local.get $y) (local.get $z)))
    (i32.and
      (i32.ne (local.get $other) (i32.const 1))
      (i32.ne (local.get $other) (local.get $own))))

  ;; Fills a cell of air with water, which flows on 50 ms later, for up to $reach cells on the level.
  (func $pour (export "pour") (param $x i32) (param $y i32) (param $z i32) (param $reach i32)
    (br_if 0 (call $block (local.get $x) (local.get $y) (local.get $z)))
    (call $set_block (local.get $x) (local.get $y) (local.get $z) (i32.const 2))
    (i32.store (i32.const 0) (local.get $x))
    (i32.store (i32.const 4) (local.get $y))
    (i32.store (i32.const 8) (local.get $z))
    (i32.store (i32.const 12) (local.get $reach))
    (drop (call $after (i64.const 50_000_000) (i32.const 0) (global.get $capture_bytes))))

  (func (export "framebeat_timer") (param $entry i32)
    (local $x i32) (local $y i32) (local $z i32) (local $reach i32) (local $below i32)
    (drop (call $captures (global.get $capture_bytes)))
    (local.set $x (i32.load (i32.const 0)))
    (local.set $y (i32.load (i32.const 4)))
    (local.set $z (i32.load (i32.const 8)))
    (local.set $reach (i32.load (i32.const 12)))
    (local.set $below (i32.sub (local.get $y) (i32.const 1)))
    (if (i32.ne (call $block (local.get $x) (local.get $below) (local.get $z)) (i32.const 1))
      (then (return (call $pour (local.get $x) (local.get $below) (local.get $z) (i32.const 5)))))
    (br_if 0 (i32.eqz (local.get $reach)))
    (local.set $reach (i32.sub (local.get $reach) (i32.const 1)))
    (call $pour (i32.add (local.get $x) (i32.const 1)) (local.get $y) (local.get $z) (local.get $reach))
    (call $pour (i32.sub (local.get $x) (i32.const 1)) (local.get $y) (local.get $z) (local.get $reach))
    (call $pour (local.get $x) (local.get $y) (i32.add (local.get $z) (i32.const 1)) (local.get $reach))
    (call $pour (local.get $x) (local.get $y) (i32.sub (local.get $z) (i32.const 1)) (local.get $reach)))

  ;; The bug that every mod has once.
  (func (export "think")
    (loop $for_ever (br $for_ever))))
