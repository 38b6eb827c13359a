//! Async locks may be held across an await. A task that waits for one leaves its thread free.

use framebeat::prelude::*;
use framebeat::sync::{Mutex, RwLock, Semaphore};

static COUNTERS: Semaphore = Semaphore::new(2);
static PRICE: RwLock<u32> = RwLock::new(10);
static TILL: Mutex<u32> = Mutex::new(0);

async fn customer(name: &str) {
    let _counter = COUNTERS.acquire().await;
    // The price cannot change while anyone is thinking it over.
    let price = PRICE.read().await;
    wait(Duration::from_millis(100)).await;
    *TILL.lock().await += *price;
    println!("{name} pays {price}");
}

fn main() {
    Executor::new().run(&mut (), async {
        let customers = ["Ada", "Bo", "Cy", "Di"].map(|name| spawn(customer(name)));
        wait(Duration::from_millis(50)).await;
        *PRICE.write().await = 15;

        futures::future::join_all(customers).await;
        println!("the till holds {}", TILL.lock().await);
    });
}
