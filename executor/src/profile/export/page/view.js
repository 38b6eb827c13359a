// What the reader is looking at, and the ways to change that.

/** `choice` is the frames that were picked, from `first` to `last`, and the stretch that showed them. */
const view = { start: 0, end: duration, kind: null, choice: null };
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

function show(start, end) {
  const length = clamp(end - start, 1000, duration);
  view.start = clamp(start, 0, duration - length);
  view.end = view.start + length;
  // A choice outlasts zooming and panning for as long as any of it can be seen.
  if (view.choice && (view.choice.last.end <= view.start || view.choice.first.due >= view.end)) view.choice = null;
  repaint();
}

/** At the profile's edges it shows less, where `show` would slide the view off its subject. */
const showAround = (start, end, margin) => show(Math.max(start - margin, 0), Math.min(end + margin, duration));

function showFrames(first, last, margin = 0) {
  showAround(first.due, last.end, margin);
  view.choice = { first, last, start: view.start, end: view.end };
}

const showFrame = (frame) => showFrames(frame, frame, frame.time * 0.15);

/** The frames that the view is about. Neighbours that reach into the stretch of a choice are not. */
function framesInView() {
  const [seen, { choice }] = [framesBetween(view.start, view.end), view];
  // Zooming in and out again may miss the edges by a rounding error.
  if (!choice || view.start < choice.start - 1 || view.end > choice.end + 1) return seen;
  const chosen = seen.filter((frame) => frame.position >= choice.first.position && frame.position <= choice.last.position);
  // None is seen when only the first one's lateness is.
  return chosen.length ? chosen : [choice.first];
}

/** Goes to the frame before or after the chosen ones, or else before or after the middle of the view. */
function stepFrame(direction) {
  if (!frames.length) return;
  const [middle, { choice }] = [(view.start + view.end) / 2, view];
  const before = (choice?.first.position ?? bisect(frames, (frame) => frame.end > middle)) - 1;
  const after = choice ? choice.last.position + 1 : bisect(frames, (frame) => frame.ownStart > middle);
  showFrame(frames[clamp(direction < 0 ? before : after, 0, frames.length - 1)]);
}

function singleOut(kind) {
  view.kind = view.kind === kind ? null : kind;
  repaint();
}

