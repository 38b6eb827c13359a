//! What rustc refuses in the code that the macro writes.
use framebeat::routine;
use framebeat::routine::*;
use std::sync::Mutex;
fn main() {}

#[routine]
async fn borrows(w: &mut (u32, u32)) {
    let first = &mut w.0; //~ keep an id or a copy
    next_frame().await;
    *first = 1;
}

#[routine]
async fn keeps_a_stranger(w: &mut u32) {
    let start = std::time::Instant::now(); //~ derive `Clone`, `Serialize` and `Deserialize`
    next_frame().await;
    *w = start.elapsed().subsec_nanos();
}

#[routine]
async fn awaits_a_future() {
    framebeat::next_frame().await; //~ a wait from `framebeat::routine`
}

#[routine]
async fn stores_a_closure() {
    let check = until(|| true);
    check.await; //~ inside the awaited expression
}

#[routine]
async fn iterates(w: &Vec<u64>) {
    for n in w.iter() { //~ `.collect::<Vec<_>>()` makes one
        wait_frames(1).await;
    }
}

#[routine]
async fn locks(w: &Mutex<u32>) {
    let mut held = w.lock().unwrap(); //~ `drop` it before the `.await`
    *held += 1;
    next_frame().await;
}

#[routine]
async fn tries_to_lock(w: &Mutex<u32>) {
    let held = w.try_lock(); //~ `drop` it before the `.await`
    assert!(held.is_ok());
    next_frame().await;
}

#[routine]
async fn may_lock(w: &Mutex<u32>) {
    let held = w.try_lock().ok(); //~ `drop` it before the `.await`
    assert!(held.is_some());
    next_frame().await;
}

#[routine]
async fn leaves_plain_data(w: &Mutex<u32>) {
    let (list, number) = (Some(vec![1]), "1".parse::<u32>());
    assert!(list.is_some() && number.is_ok());
    next_frame().await;
}

#[routine]
async fn unlocks_in_time(w: &Mutex<u32>) {
    let held = w.lock().unwrap();
    drop(held);
    next_frame().await;
}

#[routine]
async fn lends_too_little(w: &mut u8) {
    unlocks_in_time().await; //~ the same reference parameters
}

#[routine]
async fn lacks_control(w: &mut u8, other: RoutineHandle) {
    other.await; //~ add `control: &mut Control<World>`
}

fn apply(f: impl Fn() -> u64) -> u64 { f() }

#[routine]
async fn closure_in_an_argument() {
    wait_frames(apply(|| 2)).await; //~ bind its result with `let` first
}

#[routine]
async fn wrong_question() -> Result<u8, ()> {
    Ok(None?) //~ convert with `ok_or`
}

#[routine]
async fn ordinary_mistake(w: &mut u32) {
    next_frame().await;
    *w = "one"; //~ expected `u32`
}

macro_rules! skip { () => { continue } } //~ unlabeled `continue`
#[routine]
async fn hides_a_jump() {
    loop {
        next_frame().await;
        skip!();
    }
}
