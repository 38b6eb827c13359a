//! A node that owns a task.

// ANCHOR: door
use framebeat::prelude::*;
use godot::prelude::*;

use crate::tasks::TaskRunner;

#[derive(GodotClass)]
#[class(init, base = Node2D)]
struct Door {
    #[var]
    times_opened: u32,
    tasks: Option<Group>,
    base: Base<Node2D>,
}

#[godot_api]
impl Door {
    #[signal]
    fn knocked();

    #[signal]
    fn opened();
}

#[godot_api]
impl INode2D for Door {
    fn enter_tree(&mut self) {
        let tasks = TaskRunner::new_group();
        tasks.spawn_local(answer(self.to_gd()));
        self.tasks = Some(tasks);
    }

    fn exit_tree(&mut self) {
        self.tasks = None; // This cancels them.
    }
}

async fn answer(mut door: Gd<Door>) {
    let swing = Duration::from_millis(400);
    loop {
        door.signals().knocked().to_future().await;
        tween(swing, |t| door.set_rotation_degrees(90.0 * t)).await;
        door.bind_mut().times_opened += 1;
        // The guard is gone by now, so a handler of the signal can bind the door.
        door.signals().opened().emit();
        wait(Duration::from_secs(2)).await;
        tween(swing, |t| door.set_rotation_degrees(90.0 * (1.0 - t))).await;
    }
}
// ANCHOR_END: door
