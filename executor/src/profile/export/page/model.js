// The profile, and the sums over it. Times are in nanoseconds.

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

function readData() {
  const { summary, spanFields, spans, groups } = JSON.parse(byId("data").textContent);
  const unpack = (numbers, group) => {
    const span = { group };
    spanFields.forEach((field, at) => (span[field] = numbers[at]));
    return span;
  };
  return { summary, spans: spans.map((row, thread) => row.map((numbers, at) => unpack(numbers, groups[thread][at]))) };
}

const { summary, spans } = readData();
const { budget, frames, kinds } = summary;
const duration = Math.max(summary.duration, 1000);

frames.forEach((frame, position) => {
  frame.position = position;
  frame.due = frame.start - frame.lateness;
  frame.end = frame.start + sum(frame.stages);
  frame.time = frame.end - frame.due;
  // A late frame can be due while the one before still runs. That stretch is the earlier frame's.
  frame.ownStart = Math.max(frame.due, frames[position - 1]?.end ?? 0);
  // From when it was due: its lateness, then each stage.
  let moment = frame.due;
  frame.parts = [frame.lateness, ...frame.stages].map((time, part) => ({
    name: part ? summary.phases[part - 1].name : "Late start",
    stage: part ? part - 1 : null,
    start: moment,
    end: (moment += time),
    time,
  }));
});
const worstFirst = frames.toSorted((a, b) => b.time - a.time);
/** The least frame time that `percent` of the frames do not exceed. */
const percentile = (percent) => worstFirst[frames.length - Math.ceil((percent * frames.length) / 100)]?.time;

/**
 * What took a frame's time: the most wall time first, background work last, and nothing trivial.
 * Each is a cause, which has a `kind`, or a stretch that no one kind took, which has a `name`.
 */
function reasonsFor(frame) {
  const isBackground = (reason) => reason.effect === "OccupiedWorker";
  const reasons = [
    ...frame.causes,
    { name: "Other tasks", note: "each too brief to list", wallTime: frame.inOtherTasks },
    { name: "No task", note: "the system, the host or the scheduler", wallTime: frame.outsideTasks },
    { name: "Unknown", note: "late before the profile begins", wallTime: Math.max(-frame.due, 0) },
  ];
  reasons.sort((a, b) => isBackground(a) - isBackground(b) || b.wallTime - a.wallTime);
  return reasons.filter((reason) => reason.wallTime > frame.time / 20);
}

/** The index of the first item that `isPast` holds for. It must hold for all later ones. */
function bisect(items, isPast) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

const spansBetween = (row, start, end) =>
  row.slice(bisect(row, (span) => span.start + span.time > start), bisect(row, (span) => span.start >= end));
const framesBetween = (start, end) =>
  frames.slice(bisect(frames, (frame) => frame.end > start), bisect(frames, (frame) => frame.ownStart >= end));

/** The figures of each kind that ran from `start` to `end`, or at all. Only that part of a span counts. */
function sumKinds(start = -Infinity, end = Infinity) {
  const rows = new Map();
  spans.forEach((threadSpans, thread) => {
    for (const span of spansBetween(threadSpans, start, end)) {
      if (!rows.has(span.kind)) {
        const nothing = { threads: new Set(), polls: 0, total: 0, worst: 0, waits: 0, waited: 0, worstWait: null };
        rows.set(span.kind, { ...kinds[span.kind], number: span.kind, ...nothing });
      }
      const row = rows.get(span.kind);
      const time = Math.min(span.start + span.time, end) - Math.max(span.start, start);
      // The moments of a span's brief polls are not recorded, so they count as evenly spread.
      const polls = time < span.time ? Math.ceil((span.polls * time) / span.time) : span.polls;
      row.threads.add(thread);
      row.polls += polls;
      row.total += time;
      const worst = Math.min(span.worst, time);
      if (worst > row.worst) [row.worst, row.worstGroup] = [worst, span.group];
      row.waits += (span.waits * polls) / span.polls;
      row.waited += (span.waited * polls) / span.polls;
      if (span.waits) row.worstWait = Math.max(row.worstWait, span.worstWait);
    }
  });
  const total = sum([...rows.values()].map((row) => row.total)) || 1;
  return [...rows.values()].map((row) => ({ ...row, mean: row.total / row.polls, share: row.total / total }));
}

const worstSpanOf = (kind) => spans.flatMap((row) => row.filter((span) => span.kind === kind)).reduce((a, b) => (b.worst > a.worst ? b : a));

