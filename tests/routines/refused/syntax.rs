//! What the macro refuses by itself.
use framebeat::routine;
use framebeat::routine::*;
fn main() {}

#[routine]
fn not_async() {} //~ add `async`

#[routine(title = "x")] //~ write `#[routine]`
async fn unknown_argument() {}

#[routine]
async unsafe fn not_safe() {} //~ write a plain `async fn`

#[routine]
async fn text(name: &str) {} //~ take an owned value

#[routine]
async fn lifetime<'a>(w: &'a mut u32) {} //~ remove the lifetime

#[routine]
async fn opaque(value: impl Clone) {} //~ add a type parameter

#[routine]
async fn pattern(&(a, b): &(u8, u8)) {} //~ a plain name

#[routine]
async fn seven(a: &u8, b: &u8, c: &u8, d: &u8, e: &u8, f: &u8, g: &u8) {} //~ gather some in a struct

#[routine]
async fn in_macro() {
    println!("{:?}", next_frame().await); //~ bind it with `let` first
}

#[routine]
async fn in_other_macro() {
    vec![next_frame().await; 2]; //~ bind it with `let` first
}

#[routine]
async fn in_guard(n: u64) {
    match n {
        _ if next_frame().await.index() > n => {} //~ bind it with `let` first
        _ => {}
    }
}

#[routine]
async fn configured() {
    #[cfg(any())] //~ write `if cfg!(...)`
    if true {
        next_frame().await;
    }
}

#[routine]
async fn configured_statement() {
    #[cfg(any())] //~ write `if cfg!(...)`
    next_frame().await;
}

#[routine]
async fn hidden(w: &mut u32, n: u32) {
    if *w > 0 {
        let n = 2; //~ rename it
        wait_frames(n).await;
    }
    *w = n;
}

#[routine]
async fn unset(w: &mut u32) {
    let n; //~ needs a value here
    next_frame().await;
    n = 1;
    *w = n;
}

#[routine]
async fn guard(w: &std::cell::RefCell<u32>) {
    let _held = w.borrow_mut(); //~ use `#[cleanup]`
    next_frame().await;
}

#[routine]
async fn receiver(w: &(u64, u64)) -> u64 {
    w.0.max(next_frame().await.index()) //~ bind the `.await` with `let` first
}

#[routine]
async fn recursive() {
    recursive().await; //~ `start` it and await the handle
}

#[routine]
async fn inner_item() {
    loop {
        const N: u64 = 2; //~ move this item
        wait_frames(N).await;
    }
}

#[routine]
async fn inner_macro(n: u64) {
    macro_rules! count { () => { n } } //~ define it outside
    wait_frames(count!()).await;
}

#[routine]
async fn one_name_twice() {
    #[at("x")]
    next_frame().await;
    #[at("x")] //~ rename one
    next_frame().await;
}

#[routine]
async fn one_name_for_two() {
    #[at("x")] //~ a statement that has exactly one
    let both = (next_frame().await, next_frame().await);
}

#[routine]
async fn conversion() {
    #[saved(convert = u32::from)] //~ add `was = "..."`
    let n = 1;
}

#[routine]
async fn cleanup_waits() {
    #[cleanup]
    {
        next_frame().await; //~ `start` a routine from it
    }
}

#[routine]
async fn cleanup_returns() {
    #[cleanup]
    {
        return; //~ use `if` or `match`
    }
}

#[routine]
async fn cleanup_of_mutable(w: &mut u32, mut n: u32) {
    #[cleanup]
    { *w = n } //~ bind a copy without `mut` first
    n += 1;
}

#[routine]
async fn caller_of_a_refused_routine() {
    in_macro().await;
}
