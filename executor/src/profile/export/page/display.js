// What the views share to show things, and to take the pointer's input.
// Names are the profiled program's: they go into text nodes and canvases, never into markup.

const STAGE_COLOURS = ["#98a2b8", "#3bb0a5", "#9a7be0", "#4c86ee", "#e9a93a", "#62b560"];
const LATE_COLOUR = "#e5505f";
const KIND_COLOURS = [
  "#7fb0f5", "#f5b266", "#7fd0a0", "#ee94b4", "#b6a0ee", "#e6d264",
  "#6fcfdc", "#f09580", "#b3d36e", "#d79be0", "#c9ad8f", "#9fb4cc",
];
const EFFECTS = { DelayedStart: "delayed the start", HeldPhase: "", OccupiedWorker: "kept a worker away" };
const kindColour = (kind) => KIND_COLOURS[kind % KIND_COLOURS.length];
const partColour = (part) => (part.stage === null ? LATE_COLOUR : STAGE_COLOURS[part.stage]);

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

const summedOver = (threads) => `summed over ${threads} threads`;

function describeReason({ name, note, kind, effect, wallTime, time, polls, threads }) {
  const line = (title, notes) => element("span", "reason", title, ` ${formatTime(wallTime)} `, element("span", "faint", notes));
  if (name) return line(element("em", "", name), note);
  const where = `on ${listThreads(threads)}${threads.length > 1 ? ` (${formatTime(time)} ${summedOver(threads.length)})` : ""}`;
  return line(kindName(kind), [where, polls > 1 && counted(polls, "poll"), EFFECTS[effect]].filter(Boolean).join(", "));
}

/** Such as "frame thread and workers 1, 3". Only those threads bear on a frame, and a worker's index is its number. */
function listThreads(threads) {
  const workers = threads.filter((thread) => thread > 0);
  const isRange = workers.length > 2 && workers.at(-1) - workers[0] === workers.length - 1;
  const numbers = isRange ? `${workers[0]} to ${workers.at(-1)}` : workers.join(", ");
  const names = [threads[0] === 0 && summary.threads[0].name, numbers && `${workers.length > 1 ? "workers" : "worker"} ${numbers}`];
  return names.filter(Boolean).join(" and ");
}

const describeReasons = (frame) => reasonsFor(frame).map(describeReason);

function describeFrame(frame) {
  const parts = frame.parts.filter((part) => part.time >= frame.time / 100);
  return [
    `Frame ${frame.index}: ${formatTime(frame.time)}`,
    ...parts.map((part) => element("span", "", swatch(partColour(part)), `${part.name} ${formatTime(part.time)}`)),
    element("span", "faint", "What took the time"),
    ...describeReasons(frame),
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

/**
 * Tells a click from a drag, in which a mouse moves more than `slop` pixels. `click` gets where
 * the press was. `drag` gets the x at which it began, the last one, and the new one.
 */
function onPointer(canvas, { hover, click, drag, slop = 3 }) {
  let press = null;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    press = { offsetX: event.offsetX, offsetY: event.offsetY, last: event.offsetX, isDrag: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    tip(event, press ? null : hover(event));
    if (!press || !(press.isDrag ||= Math.abs(event.offsetX - press.offsetX) > (event.pointerType === "mouse" ? slop : 3))) return;
    drag(press.offsetX, press.last, event.offsetX);
    press.last = event.offsetX;
  });
  canvas.addEventListener("pointerup", () => {
    if (press && !press.isDrag) click(press);
    press = null;
  });
  canvas.addEventListener("lostpointercapture", () => (press = null));
  canvas.addEventListener("pointerleave", (event) => tip(event, null));
}
