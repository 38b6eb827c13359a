//! `block_on` runs async code with no frames, as a loading screen or a tool would. `spawn_blocking`
//! keeps a call that blocks off the threads that run tasks.

use framebeat::prelude::*;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    Executor::new().block_on(async {
        let bytes = spawn_blocking(|| fs::read(env::current_exe()?)).await??;
        println!("this program is {} bytes long", bytes.len());

        let zeros = spawn(async move { bytes.iter().filter(|&&byte| byte == 0).count() });
        println!("{} of them are zero", zeros.await?);
        Ok(())
    })
}
