//! Background jobs run in the order of their slack, not of their spawning, and the frame's report
//! names the one that could not make it.

use std::thread;
use std::time::Instant;

use framebeat::prelude::*;

fn main() -> Result<(), Error> {
    // With no workers the jobs run one by one, so their order shows.
    let mut exec = Executor::<()>::builder().workers(0).build()?;
    let (now, ms) = (Instant::now(), Duration::from_millis);

    let jobs = [("texture", 2, 900), ("level", 30, 510), ("music", 2, 500), ("voice line", 10, 5)];
    for (name, takes, due_in) in jobs {
        let job = new_job(&exec, name).expected(ms(takes)).deadline(now + ms(due_in));
        job.spawn(async move {
            thread::sleep(ms(takes));
            println!("{name}: takes {takes} ms, was due in {due_in} ms");
        });
    }
    let autosave = new_job(&exec, "autosave").start_at(now + ms(100)).spawn(async move {
        println!("autosave: started after {:.0?}", now.elapsed());
    });

    while !autosave.is_finished() {
        for missed in exec.tick(&mut (), ms(16)).missed_deadlines {
            println!("  {} missed its deadline by {:.0?}", missed.task, missed.late);
        }
        thread::sleep(ms(16));
    }
    Ok(())
}

fn new_job(exec: &Executor, name: &'static str) -> framebeat::TaskBuilder {
    exec.new_task().name(name).priority(Priority::Low)
}
