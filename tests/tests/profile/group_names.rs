//! A slow poll names its group.

use std::sync::mpsc;
use std::thread;

use framebeat::prelude::*;
use framebeat_tests::*;

#[test]
fn a_profile_finds_the_slow_one_among_many() {
    on_each_executor(|exec| {
        let crypt = exec.new_group().named("crypt");
        let ghoul = |number| {
            let group = crypt.child().named(format!("ghoul {number}"));
            // The task has ended by the time that its poll is recorded.
            group.new_task().name("think").spawn(async move {
                next_frame().await;
                if number == 12 {
                    thread::sleep(ms(400));
                }
            });
            group
        };
        let _ghouls = Vec::from_iter((0..100).map(ghoul));
        exec.handle().set_profiling(true);
        exec.step();
        let profile = exec.handle().profile();
        assert_eq!(profile.kind("think").unwrap().worst_group.as_deref(), Some("crypt/ghoul 12"));
        assert!(profile.to_string().contains("think, worst in `crypt/ghoul 12`"), "{profile}");
    });
}

#[test]
fn a_stall_names_the_group_which_keeps_its_name_when_it_is_replaced() {
    on_each_executor(|exec| {
        let (mut ghoul, (roadblock, key)) = (exec.new_group().named("ghoul"), roadblock());
        let (tell, told) = mpsc::channel();
        let mut key = Some(key);
        let hook = move |stall: &framebeat::profile::Stall| {
            if stall.name.as_deref() == Some("flee") {
                tell.send(stall.to_string()).unwrap();
                key.take();
            }
        };
        let _watchdog = exec.handle().watchdog(ms(5), hook).unwrap();
        let flee = ghoul.replace().name("flee").spawn(async move { roadblock.block() });
        exec.finish(flee).unwrap();
        assert!(told.recv().unwrap().starts_with("task `flee` in `ghoul` spawned at "));
    });
}
