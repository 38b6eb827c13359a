//! A long job in a background ring fills the gaps between frames and holds none of them up, even
//! with no worker to run it on.

use framebeat::prelude::*;

async fn count_primes(below: u32) -> usize {
    let mut count = 0;
    for n in 2..below {
        count += usize::from((2..=n.isqrt()).all(|divisor| n % divisor != 0));
        // Nearly free, until the time slice is used up or something more urgent is waiting.
        checkpoint().await;
    }
    count
}

fn main() -> Result<(), Error> {
    let mut exec = Executor::<()>::builder().workers(0).frame_rate(120.0).build()?;
    exec.run(&mut (), async {
        let job = new_task().name("primes").priority(Priority::Low).spawn(count_primes(100_000));

        let (mut frames, mut longest) = (0, Duration::ZERO);
        while !job.is_finished() {
            longest = longest.max(next_frame().await.real_dt());
            frames += 1;
        }
        println!("{} primes", job.await.expect("counting does not panic"));
        println!("meanwhile {frames} frames ran, the longest in {longest:.1?}");
    });
    Ok(())
}
