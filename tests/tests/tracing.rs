//! The spans of the feature `tracing`. The subscriber is global, so this has a process to itself.

use std::fmt::Debug;
use std::sync::Mutex;

use framebeat::prelude::*;
use framebeat_tests::*;
use tracing::span::{Attributes, Id};
use tracing::{Subscriber, field::Field};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

/// For each span: its path from the root, and its `task` or `index`.
static SPANS: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

struct Recorder;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Recorder {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut detail = String::new();
        attributes.record(&mut |field: &Field, value: &dyn Debug| {
            if matches!(field.name(), "task" | "index") {
                detail = format!("{value:?}").replace('"', "");
            }
        });
        if detail == "upsets the subscriber" {
            planned_panic();
        }
        let path = context.span_scope(id).unwrap().from_root().map(|span| span.name());
        SPANS.lock().unwrap().push((Vec::from_iter(path).join("/"), detail));
    }
}

#[test]
fn frames_phases_and_polls_nest_without_the_profiler() {
    tracing::subscriber::set_global_default(Registry::default().with(Recorder)).unwrap();
    on_each_executor(|exec| {
        SPANS.lock().unwrap().clear();
        exec.new_task().name("camera").spawn_local(async {
            next_phase(Phase::Late).await;
            let _own = tracing::info_span!("follow");
        });
        exec.step();
        let expected = [
            ("frame", "1"),
            ("frame/catch_up", ""),
            ("frame/catch_up/poll", "camera"),
            ("frame/input", ""),
            ("frame/fixed", ""),
            ("frame/update", ""),
            ("frame/late", ""),
            ("frame/late/poll", "camera"),
            ("frame/late/poll/follow", ""),
            ("frame/render", ""),
        ];
        assert_eq!(*SPANS.lock().unwrap(), expected.map(|(a, b)| (a.to_owned(), b.to_owned())));

        for _ in 0..600 {
            exec.new_task().name("ant").spawn(next_frame());
        }
        let task = exec.new_task().name("upsets the subscriber").spawn(async { 7 });
        assert_eq!((exec.step().panics.len(), outcome(task).unwrap()), (1, 7));
        assert_eq!(SPANS.lock().unwrap().iter().filter(|(_, task)| task == "ant").count(), 1200);
        assert!(exec.handle().profile().kinds().is_empty());
    });
}
