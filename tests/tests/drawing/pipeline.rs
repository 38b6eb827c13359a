//! Frames on their way to a render module, and back.

use std::pin::pin;
use std::sync::mpsc;

use framebeat::PipelineError;
use framebeat::prelude::*;
use framebeat_tests::*;
use futures::poll;

type Screen = Module<Vec<u32>>;

fn screen(exec: &Executor<()>) -> Screen {
    exec.handle().module("render", Vec::new).unwrap()
}

fn show(screen: &mut Vec<u32>, frame: &mut u32) {
    screen.push(*frame);
}

/// A pipeline in which each draw waits for a message, and panics if that is `false`.
fn gated(screen: &Screen, buffers: usize) -> (Pipeline<u32>, mpsc::Sender<bool>) {
    let (gate, passes) = mpsc::channel();
    let pipeline = Pipeline::new(screen, vec![0; buffers], move |screen, frame| {
        if passes.recv() == Ok(false) {
            planned_panic();
        }
        show(screen, frame);
    });
    (pipeline, gate)
}

async fn submit(pipeline: &mut Pipeline<u32>, frame: u32) {
    let mut slot = pipeline.acquire().await.unwrap();
    *slot = frame;
    slot.submit();
}

async fn shown(screen: &Screen) -> Vec<u32> {
    screen.call(|screen| screen.clone()).await.unwrap()
}

#[test]
fn every_frame_is_drawn_in_order_on_either_kind_of_module() {
    on_each_executor(|exec| {
        for buffers in 1..=3 {
            for screen in [screen(exec), exec.main_module("window", Vec::new()).remote()] {
                let task = exec.spawn(async move {
                    let mut pipeline = Pipeline::new(&screen, vec![0; buffers], show);
                    for frame in 0..100 {
                        submit(&mut pipeline, frame).await;
                        assert!(pipeline.in_flight() <= buffers);
                    }
                    pipeline.flush().await.unwrap();
                    assert_eq!(pipeline.in_flight(), 0);
                    shown(&screen).await
                });
                assert_eq!(exec.finish(task).unwrap(), Vec::from_iter(0..100));
            }
        }
    });
}

#[test]
fn frames_go_on_during_a_draw_and_are_skipped_once_the_buffers_run_out() {
    on_each_executor(|exec| {
        let screen = screen(exec);
        let (mut pipeline, gate) = gated(&screen, 2);
        for frame in 1..=5 {
            exec.step();
            if let Some(mut slot) = pipeline.try_acquire().unwrap() {
                *slot = frame;
                slot.submit();
            }
        }
        assert_eq!(pipeline.in_flight(), 2);
        exec.block_on(async {
            {
                let mut waiting = pin!(pipeline.acquire());
                assert!(poll!(&mut waiting).is_pending());
                gate.send(true).unwrap();
                assert_eq!(*waiting.await.unwrap(), 1, "the first buffer comes back");
            }
            assert!(poll!(pin!(pipeline.flush())).is_pending());
            gate.send(true).unwrap();
            pipeline.flush().await.unwrap();
            assert_eq!(shown(&screen).await, [1, 2]);
        });
    });
}

#[test]
fn a_slot_that_is_not_submitted_draws_nothing_and_loses_no_buffer() {
    on_each_executor(|exec| {
        let screen = screen(exec);
        let mut pipeline = Pipeline::new(&screen, [0], show);
        exec.block_on(async {
            for _ in 0..3 {
                *pipeline.acquire().await.unwrap() += 1;
            }
            pipeline.flush().await.unwrap();
            pipeline.acquire().await.unwrap().submit();
            pipeline.flush().await.unwrap();
            assert_eq!(shown(&screen).await, [3]);
        });
    });
}

#[test]
fn a_panic_in_a_draw_ends_the_wait_and_spares_the_module() {
    on_each_executor(|exec| {
        let screen = screen(exec);
        let (mut pipeline, gate) = gated(&screen, 1);
        exec.block_on(async {
            submit(&mut pipeline, 1).await;
            let error = {
                let mut waiting = pin!(pipeline.acquire());
                assert!(poll!(&mut waiting).is_pending());
                gate.send(false).unwrap();
                waiting.await.unwrap_err()
            };
            assert!(
                matches!(&error, PipelineError::Panicked { message, .. } if message == PLANNED)
            );
            assert_eq!(pipeline.try_acquire().unwrap_err(), error);
            assert_eq!(pipeline.flush().await.unwrap_err(), error);
            assert_eq!(shown(&screen).await, [0; 0]);
        });
        assert_eq!(exec.step().panics.len(), 1);
    });
}

#[test]
fn a_stopped_module_is_an_error_although_buffers_are_free() {
    on_each_executor(|exec| {
        let screen = screen(exec);
        let before = Pipeline::new(&screen, [0, 0], show);
        exec.shutdown(&mut (), LONG);
        for mut pipeline in [before, Pipeline::new(&screen, [0, 0], show)] {
            assert_eq!(pipeline.try_acquire().unwrap_err(), PipelineError::Stopped);
            let waited = futures::executor::block_on(pipeline.acquire());
            assert_eq!(waited.unwrap_err(), PipelineError::Stopped);
        }
    });
}

#[test]
fn cancelling_the_group_ends_a_wait_for_frames_that_will_never_be_drawn() {
    on_each_executor(|exec| {
        let (screen, group) = (screen(exec), exec.new_group());
        let made = group.spawn(async move { gated(&screen, 2) });
        let (mut pipeline, gate) = exec.finish(made).unwrap();
        exec.block_on(async {
            submit(&mut pipeline, 1).await;
            submit(&mut pipeline, 2).await;
            let mut waiting = pin!(pipeline.flush());
            assert!(poll!(&mut waiting).is_pending());
            group.cancel();
            drop(gate);
            assert_eq!(waiting.await, Err(PipelineError::Stopped));
        });
    });
}

#[test]
fn frames_are_drawn_during_a_pause() {
    on_each_executor(|exec| {
        let screen = screen(exec);
        let mut pipeline = Pipeline::new(&screen, [0, 0], show);
        exec.step();
        exec.handle().pause();
        futures::executor::block_on(async {
            submit(&mut pipeline, 7).await;
            pipeline.flush().await.unwrap();
            assert_eq!(shown(&screen).await, [7]);
        });
    });
}

#[test]
fn a_backlog_does_not_keep_the_module_from_its_calls() {
    on_each_executor(|exec| {
        let screen = screen(exec);
        let (mut pipeline, gate) = gated(&screen, 8);
        exec.block_on(async {
            for frame in 0..8 {
                submit(&mut pipeline, frame).await;
            }
            let drawn_before = screen.call(|screen| screen.len());
            drop(gate);
            assert!(drawn_before.await.unwrap() < 8);
        });
    });
}

#[test]
fn a_dropped_pipeline_draws_what_it_has_and_frees_its_buffers() {
    on_each_executor(|exec| {
        let (screen, drops) = (screen(exec), Drops::new());
        let buffers = [drops.probe(), drops.probe(), drops.probe()];
        let mut pipeline = Pipeline::new(&screen, buffers, |screen, _| screen.push(0));
        for _ in 0..2 {
            pipeline.try_acquire().unwrap().unwrap().submit();
        }
        drop(pipeline);
        eventually(|| drops.count() == 3);
        assert_eq!(exec.block_on(shown(&screen)).len(), 2);
    });
}

#[test]
fn a_pipeline_without_buffers_is_refused() {
    let exec = executor(0);
    let message = panic_message(|| Pipeline::new(&screen(&exec), [], show));
    assert!(message.contains("no buffers"), "{message}");
}
