// Runs the checks, and gives each a reader, who sees and does only what a person could.

const checks = [];
const check = (name, body) => checks.push({ name, body });
let pageErrors = [];

async function runChecks() {
  for (const { name, body } of checks) {
    pageErrors = [];
    try {
      await body();
      same(pageErrors, []);
      console.log(`checks: ok ${name}`);
    } catch (error) {
      console.log(`checks: FAILED ${name}: ${error.message} ${pageErrors}`);
    }
  }
  console.log("checks: end");
}

function same(got, expected) {
  const [a, b] = [got, expected].map((value) => JSON.stringify(value));
  if (a !== b) throw new Error(`got ${a}, expected ${b}`);
}

function holds(condition, what) {
  if (!condition) throw new Error(`not so: ${what}`);
}

/** Requires that the first time in `text` is `nanos`, rounded to the digits that it shows. */
function showsTime(text, nanos) {
  const [, whole, decimals = "", unit] = text.match(/(\d+)(?:\.(\d+))? (ns|µs|ms|s)\b/);
  const size = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 }[unit];
  const error = Math.abs(`${whole}.${decimals}` * size - nanos);
  holds(error <= size / 10 ** decimals.length / 2 + 1, `"${text}" shows ${nanos} ns`);
}

/** Opens `page` in a window of its own. `edit` may change its data first. */
async function open(page, { edit, width = 1360, height = 720 } = {}) {
  if (edit) {
    const parsed = new DOMParser().parseFromString(page, "text/html");
    const data = JSON.parse(parsed.getElementById("data").textContent);
    edit(data);
    parsed.getElementById("data").textContent = JSON.stringify(data);
    page = `<!doctype html>${parsed.documentElement.outerHTML}`;
  }
  const frame = Object.assign(document.createElement("iframe"), { width, height });
  document.body.replaceChildren(frame);
  const window = frame.contentWindow;
  window.document.open();
  const reader = new Reader(window);
  const loaded = new Promise((resolve) => window.addEventListener("load", resolve));
  window.document.write(page);
  window.document.close();
  await loaded;
  await reader.painted();
  return reader;
}

class Reader {
  /** Where the plots begin, and the timeline's ruler and rows, in pixels. */
  static LAYOUT = { chartLeft: 56, timelineLeft: 104, ruler: 20, row: 26 };
  /** The words that have been painted on canvases. */
  paintedWords = [];

  constructor(window) {
    this.window = window;
    window.addEventListener("error", (event) => pageErrors.push(event.message));
    const [pen, words] = [window.CanvasRenderingContext2D.prototype, this.paintedWords];
    const fillText = pen.fillText;
    pen.fillText = function (text, x, y) {
      words.push({ canvas: this.canvas.id, text, x, y });
      fillText.call(this, text, x, y);
    };
  }

  painted = () => new Promise((resolve) => this.window.requestAnimationFrame(resolve));
  find = (selector) => this.window.document.querySelector(selector);
  text = (selector) => this.find(selector).textContent;
  inView = () => this.text("#in-view");
  framesInView = () => this.inView().split(", ")[1];

  /** Whether all of an element is in the window, with no scrolling. */
  sees(selector) {
    const { top, bottom, left, right, width } = this.find(selector).getBoundingClientRect();
    return width > 0 && top >= 0 && left >= 0 && bottom <= this.window.innerHeight && right <= this.window.innerWidth;
  }

  /** Each row's texts by their headings, with the `element` that is the row. */
  rows(table) {
    const [head, ...rows] = this.find(table).rows;
    const cells = (row) => Array.from(row.cells, (cell, at) => [head.cells[at].textContent, cell.textContent]);
    return rows.map((row) => ({ ...Object.fromEntries(cells(row)), element: row }));
  }
  kind = (name) => this.rows("#kinds").find((row) => row.Kind === name);
  frame = (index) => this.rows("#worst").find((row) => row.Frame === `${index}`);
  reasons = (index) => Array.from(this.frame(index).element.querySelectorAll(".reason"), (reason) => reason.textContent);

  async click(target) {
    (typeof target === "string" ? this.find(target) : target).click();
    await this.painted();
  }

  async press(...keys) {
    for (const key of keys) this.window.dispatchEvent(new this.window.KeyboardEvent("keydown", { key }));
    await this.painted();
  }

  /** Sends an event of the mouse to a place on a canvas. */
  async point(type, { canvas, x, y }, more) {
    const { left, top } = this.find(canvas).getBoundingClientRect();
    const Event = type === "wheel" ? this.window.WheelEvent : this.window.PointerEvent;
    this.find(canvas).dispatchEvent(new Event(type, { clientX: left + x, clientY: top + y, pointerId: 1, pointerType: "mouse", ...more }));
    await this.painted();
  }

  async drag(from, to) {
    await this.point("pointerdown", from);
    await this.point("pointermove", to);
    await this.point("pointerup", to);
  }
  clickAt = (place) => this.drag(place, place);

  /** The place of a frame's bar, in a chart of the frames from 1 to `count`. */
  bar(index, count = FRAMES) {
    const left = Reader.LAYOUT.chartLeft;
    return { canvas: "#chart", x: left + ((index - 0.5) * (this.find("#chart").clientWidth - left)) / count, y: 100 };
  }

  /** A place in a thread's row, `share` of the way across the timeline. */
  lane(thread, share) {
    const { timelineLeft: left, ruler, row } = Reader.LAYOUT;
    return { canvas: "#timeline", x: left + share * (this.find("#timeline").clientWidth - left), y: ruler + (thread + 1.5) * row };
  }
}
