//! An ordered queue runs its tasks one after another, across their awaits. An unordered one runs
//! them side by side.

use framebeat::prelude::*;

async fn take(millis: u64, job: &str) {
    time::sleep(Duration::from_millis(millis)).await;
    println!("  {job}");
}

fn main() {
    const JOBS: [(u64, &str); 3] = [(150, "slow"), (75, "middling"), (1, "quick")];

    Executor::new().block_on(async {
        println!("ordered:");
        let ordered = OrderedQueue::new();
        for (millis, job) in JOBS {
            ordered.spawn(take(millis, job));
        }
        ordered.join().await;

        println!("unordered:");
        let unordered = UnorderedQueue::new();
        for (millis, job) in JOBS {
            unordered.spawn(take(millis, job));
        }
        unordered.join().await;
    });
}
