// A made-up profile with round numbers: a frame every 20 ms, in which `physics` takes 2 ms.

const [MS, FRAMES] = [1e6, 600];
const KINDS = ["physics", "autosave", "squad", "ant", "loader"];

/** When a frame is due, in milliseconds. */
const dueAt = (index) => 20 * (index - 1);

function scene(data, threadCount) {
  const { summary, spanFields } = data;
  const frames = Array.from({ length: FRAMES }, (_, at) => ({ index: at + 1, late: 0, update: 2, causes: [] }));
  const spans = Array.from({ length: threadCount }, () => []);
  const change = (index, changes) => Object.assign(frames[index - 1], changes);
  const cause = (name, effect, wall, threads) =>
    ({ kind: KINDS.indexOf(name), effect, wallTime: wall * MS, time: wall * MS * threads.length, polls: threads.length, threads });
  function span(name, thread, start, time, polls = 1) {
    const timing = { start: start * MS, time: time * MS, worst: (time * MS) / polls };
    spans[thread].push({ kind: KINDS.indexOf(name), ring: 2, polls, ...timing, waits: polls, waited: 1000 * polls, worstWait: 1000 });
  }

  // The first frame was due, and a poll began, before the profile does.
  change(1, { late: 17, start: 0 });
  span("loader", 3, -30, 40);
  // No task runs for 25 ms, which makes the next frame late.
  change(100, { update: 27, outside: 25, causes: [cause("physics", "HeldPhase", 2, [0])] });
  change(101, { late: 7, outside: 7, update: 14, causes: [cause("squad", "HeldPhase", 12, [0, 1, 2, 3])] });
  for (const thread of [0, 1, 2, 3]) span("squad", thread, dueAt(101) + 9, 12);
  change(102, { late: 1 });
  // A sum over threads is larger than the poll that held the frame, and so is background work.
  const crowded = [cause("squad", "HeldPhase", 5, [1, 2, 3]), cause("autosave", "HeldPhase", 11, [0]), cause("physics", "HeldPhase", 0.5, [0])];
  change(200, { update: 19.5, other: 3, causes: [...crowded, cause("loader", "OccupiedWorker", 19, [4])] });
  span("autosave", 0, dueAt(200) + 2, 11);
  span("ant", 1, dueAt(250), 0.2, 100);
  // These frames touch their neighbours.
  change(333, { update: 21 });
  change(334, { late: 1 });
  change(336, { update: 22 });
  change(337, { late: 2 });
  // The worst frame. The next is due in the middle of it.
  change(591, { update: 50, causes: [cause("autosave", "HeldPhase", 48, [2])] });
  span("autosave", 2, dueAt(591) + 2, 48);
  change(592, { late: 30, causes: [cause("autosave", "DelayedStart", 30, [2]), cause("physics", "HeldPhase", 2, [0])] });
  for (let index = 593; index <= FRAMES; index++) change(index, { start: dueAt(index) + 30 });

  summary.frames = frames.map(({ index, late, update, causes, other = 0, outside = 0, start = dueAt(index) + late }) => {
    span("physics", 0, start, 2);
    const stages = summary.phases.map((phase) => (phase.name === "Update" ? update * MS : 0));
    return { index, start: start * MS, lateness: late * MS, stages, causes, inOtherTasks: other * MS, outsideTasks: outside * MS };
  });
  Object.assign(summary, { duration: (dueAt(FRAMES) + 32) * MS, budget: 20 * MS, overBudget: 6 });
  summary.kinds = KINDS.map((label) => ({ label, suffix: "", site: `src/${label}.rs:1:1`, ring: 2 }));
  summary.threads = spans.map((_, at) => ({ ...summary.threads[0], name: at ? `worker ${at}` : "frame thread" }));
  data.groups = spans.map(() => ({}));
  data.spans = spans.map((row) => row.sort((a, b) => a.start - b.start).map((each) => spanFields.map((field) => each[field])));
}

const openScene = ({ threads = 5, ...size } = {}) => open(given.emptyPage, { edit: (data) => scene(data, threads), ...size });
