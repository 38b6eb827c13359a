//! The autoload that owns the executor.

// ANCHOR: autoload
use std::cell::RefCell;
use std::rc::Rc;

use framebeat::{Executor, Group, Handle};
use godot::classes::node::ProcessMode;
use godot::prelude::*;
use godot::tools::get_autoload_by_name;

use crate::frames::Frames;

#[derive(GodotClass)]
#[class(init, base = Node)]
pub struct TaskRunner {
    running: Option<(Handle, Rc<RefCell<Frames>>)>,
    base: Base<Node>,
}

#[godot_api]
impl INode for TaskRunner {
    fn enter_tree(&mut self) {
        // Frames go on during a pause, for the tasks that are `while_paused`.
        self.base_mut().set_process_mode(ProcessMode::ALWAYS);
        let exec = Executor::builder().exact_time(true).build();
        let exec = exec.expect("the system has threads to spare");
        self.running = Some((exec.handle(), Rc::new(Frames::new(exec).into())));
    }

    // With `gd_self` this node is not bound while tasks run, so they can call it.
    #[func(gd_self)]
    fn physics_process(this: Gd<Self>, delta: f64) {
        let frames = this.bind().follow_pause();
        frames.borrow_mut().physics_process(delta).expect("the calls are in order");
    }

    #[func(gd_self)]
    fn process(this: Gd<Self>, delta: f64) {
        let frames = this.bind().follow_pause();
        let report = frames.borrow_mut().process(delta).expect("the calls are in order");
        report.panics.iter().for_each(|panic| godot_error!("{panic}"));
    }

    #[func(gd_self)]
    fn exit_tree(this: Gd<Self>) {
        let frames = this.bind().running().1.clone();
        let report = frames.borrow_mut().shutdown();
        report.panics.iter().for_each(|panic| godot_error!("{panic}"));
    }
}

impl TaskRunner {
    /// A group for a node's tasks. The autoload must be named `Tasks`.
    pub fn new_group() -> Group {
        let runner = get_autoload_by_name::<Self>("Tasks");
        runner.bind().running().0.new_group()
    }

    fn running(&self) -> &(Handle, Rc<RefCell<Frames>>) {
        self.running.as_ref().expect("the autoload has entered the tree")
    }

    fn follow_pause(&self) -> Rc<RefCell<Frames>> {
        let (handle, frames) = self.running();
        if self.base().get_tree().is_paused() {
            handle.pause()
        } else {
            handle.resume()
        }
        frames.clone()
    }
}
// ANCHOR_END: autoload
