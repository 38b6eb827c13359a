// The data, the state that the views share, and their common tools. Times are in nanoseconds.
// Names are the profiled program's: they go into text nodes and canvases, never into markup.

const byId = (id) => document.getElementById(id);
const { summary, spans } = JSON.parse(byId("data").textContent);
const { budget, frames, kinds } = summary;
const duration = Math.max(summary.duration, 1000);
const [START, TIME, KIND, RING, POLLS, WORST, WAITS, WAIT_TIME, WORST_WAIT] = Array(9).keys();

const STAGE_COLOURS = ["#98a2b8", "#3bb0a5", "#9a7be0", "#4c86ee", "#e9a93a", "#62b560"];
const LATE_COLOUR = "#e5505f";
const KIND_COLOURS = [
  "#7fb0f5", "#f5b266", "#7fd0a0", "#ee94b4", "#b6a0ee", "#e6d264",
  "#6fcfdc", "#f09580", "#b3d36e", "#d79be0", "#c9ad8f", "#9fb4cc",
];
const EFFECTS = { DelayedStart: "delayed the start", HeldPhase: "", OccupiedWorker: "kept a worker away" };
const kindColour = (kind) => KIND_COLOURS[kind % KIND_COLOURS.length];
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

for (const frame of frames) {
  frame.due = frame.start - frame.lateness;
  frame.end = frame.start + sum(frame.stages);
  frame.time = frame.end - frame.due;
  // From when it was due: its lateness, then each stage.
  let moment = frame.due;
  frame.parts = [frame.lateness, ...frame.stages].map((time, part) => ({
    name: part ? summary.phases[part - 1].name : "Late start",
    colour: part ? STAGE_COLOURS[part - 1] : LATE_COLOUR,
    start: moment,
    end: (moment += time),
    time,
  }));
}
const worstFirst = frames.toSorted((a, b) => b.time - a.time);
const percentile = (share) => worstFirst[Math.floor((1 - share) * frames.length)]?.time;

const view = { start: 0, end: duration, kind: null, frame: null };
const painters = [];
let isStale = false;

function repaint() {
  if (isStale) return;
  isStale = true;
  requestAnimationFrame(() => {
    isStale = false;
    painters.forEach((paint) => paint());
  });
}
addEventListener("resize", repaint);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);

function show(start, end, frame = null) {
  const length = clamp(end - start, 1000, duration);
  view.start = clamp(start, 0, duration - length);
  view.end = view.start + length;
  view.frame = frame;
  repaint();
}

function showFrame(frame) {
  const margin = frame.time * 0.15;
  show(frame.due - margin, frame.end + margin, frame);
}

function singleOut(kind) {
  view.kind = view.kind === kind ? null : kind;
  repaint();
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
  row.slice(bisect(row, (span) => span[START] + span[TIME] > start), bisect(row, (span) => span[START] >= end));
const framesInView = () =>
  [bisect(frames, (frame) => frame.end > view.start), bisect(frames, (frame) => frame.due >= view.end)];

const unitOf = (nanos) => [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => nanos >= size * 0.9995) ?? [1, "ns"];
function formatTime(nanos) {
  if (nanos == null) return "–";
  const [size, unit] = unitOf(nanos);
  const value = nanos / size;
  return `${value.toFixed(size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${unit}`;
}
const formatCount = (count) => count.toLocaleString("en");
const formatShare = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;

/** The least of 1, 2, 5, 10, 20 and so on that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return [1, 2, 5, 10].map((factor) => factor * power).find((step) => step >= least);
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(colour) {
  const made = element("span", "swatch");
  made.style.background = colour;
  return made;
}

function clipped(text, ...before) {
  const made = element("span", "name", ...before, element("bdi", "", text || "\u00a0"));
  made.title = text;
  return made;
}

/** A spawn site without its folders, where it stands for a name. */
const shortLabel = ({ label, site }) => (label === site ? label.replace(/^.*[\\/](?!(mod|lib|main)\.rs)/, "") : label);

function kindName(kind) {
  const made = clipped(shortLabel(kinds[kind]), swatch(kindColour(kind)));
  made.append(element("span", "faint", kinds[kind].suffix));
  return made;
}

function describeCause({ kind, effect, time, polls }) {
  const notes = [polls > 1 && `in ${counted(polls, "poll")}`, EFFECTS[effect]].filter(Boolean);
  return element("span", "", kindName(kind), ` ${formatTime(time)} `, element("span", "faint", notes.join(", ")));
}

function describeFrame(frame) {
  const parts = frame.parts.filter((part) => part.time >= frame.time / 100);
  return [
    `Frame ${frame.index}: ${formatTime(frame.time)}`,
    ...parts.map((part) => element("span", "", swatch(part.colour), `${part.name} ${formatTime(part.time)}`)),
    ...(frame.causes.length ? [element("span", "faint", "Most time"), ...frame.causes.map(describeCause)] : []),
  ];
}

/** Shows `lines` beside the pointer, or hides the tip if there are none. */
function tip(event, lines) {
  const box = byId("tip");
  box.hidden = !lines;
  if (!lines) return;
  box.replaceChildren(...lines.map((line) => element("div", "", line)));
  const place = (at, size, room) => `${Math.max(0, at + 14 + size > room ? at - 14 - size : at + 14)}px`;
  box.style.left = box.style.top = 0;
  const { width, height } = box.getBoundingClientRect();
  box.style.left = place(event.clientX, width, document.documentElement.clientWidth);
  box.style.top = place(event.clientY, height, innerHeight);
}

/** Clears a canvas, and returns its context in CSS pixels with the theme's colours. */
function surface(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  pen.textBaseline = "middle";
  const style = getComputedStyle(canvas);
  const paint = (colour) => (colour.startsWith("--") ? style.getPropertyValue(colour) : colour);
  const theme = new Map();
  const ink = (colour, alpha) => {
    if (!theme.has(colour)) theme.set(colour, paint(colour));
    pen.fillStyle = theme.get(colour);
    pen.globalAlpha = alpha;
  };
  const box = (colour, x, y, w, h, alpha = 1) => {
    ink(colour, alpha);
    pen.fillRect(x, y, w, h);
  };
  const text = (colour, words, x, y, { align = "left", room = Infinity, alpha = 1 } = {}) => {
    let shown = words.slice(0, 200);
    const fits = () => pen.measureText(shown).width <= room;
    for (let length = shown.length; length > 1 && !fits(); ) shown = `${words.slice(0, (length = Math.floor(length * 0.9)))}…`;
    if (!fits()) return;
    ink(colour, alpha);
    pen.textAlign = align;
    pen.fillText(shown, x, y);
  };
  return { width, box, text };
}

/** Tells a click from a drag. `drag` gets the x at which it began, the last one, and the new one. */
function onPointer(canvas, { hover, click, drag }) {
  let press = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    press = { first: event.offsetX, last: event.offsetX, isDrag: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    tip(event, press ? null : hover(event));
    if (!press || !(press.isDrag ||= Math.abs(event.offsetX - press.first) > 3)) return;
    drag(press.first, press.last, event.offsetX);
    press.last = event.offsetX;
  });
  canvas.addEventListener("pointerup", (event) => press && !press.isDrag && click(event));
  canvas.addEventListener("lostpointercapture", () => (press = null));
  canvas.addEventListener("pointerleave", (event) => tip(event, null));
}

