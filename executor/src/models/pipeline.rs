//! A pipeline's one buffer goes round as each side comes to wait for it.

use crate::Pipeline;

use super::tools::{Tally, check, executor, finish, settled};

#[test]
fn a_buffer_reaches_the_module_and_comes_back() {
    check(2, || {
        let mut exec = executor(0);
        let screen = settled(|| exec.handle().module("screen", || ()).unwrap());
        let mut pipeline = Pipeline::new(&screen, [Tally::default()], |(), drawn| drawn.add());
        exec.block_on(async {
            pipeline.acquire().await.unwrap().submit();
            assert_eq!(pipeline.acquire().await.unwrap().get(), 1);
        });
        finish(exec, []);
    });
}
