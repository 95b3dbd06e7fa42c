// Paints a drawing on a canvas, with less detail from afar.

/** @import { Drawing, Line, State } from "./types.js" */
import { byId } from "./dom.js";
import { marks, states } from "./states.js";

/**
 * @typedef {object} Scene
 * @property {Drawing} drawing
 * @property {string[]} ids
 * @property {State[]} states
 * @property {number} selected A box, or -1.
 * @property {(box: number) => boolean} wanted Other boxes are dimmed.
 */

/** @typedef {{x: number, y: number, scale: number}} Camera Where the drawing's corner is on the canvas. */

/** Below this scale a label cannot be read. */
const legible = 0.45;
/** Of more edges than this in view, an even sample is painted. The selected task's always are. */
const maxLines = 1500;

const shapes = Object.fromEntries(states.map((state) => [state, new Path2D(marks[state])]));

/** @type {Partial<Record<State, number>>} */
const tints = { ready: 0.09, running: 1, succeeded: 0.14, failed: 1, cancelled: 0.12, skipped: 0.12 };

/** The theme's colours, as they are now. */
function palette() {
  const probe = byId("probe");
  const resolve = (/** @type {string} */ name) => {
    probe.style.color = `var(--${name})`;
    return [name, getComputedStyle(probe).color];
  };
  return /** @type {Record<string, string>} */ (
    Object.fromEntries([...states, "paper", "ink", "faint", "edge", "accent"].map(resolve))
  );
}

/** @param {CanvasRenderingContext2D} c @param {Scene} scene @param {Camera} camera */
export function paint(c, scene, { x, y, scale }) {
  const { boxes, lines, box_height: height } = scene.drawing;
  const colours = palette();
  const [left, top] = [-x / scale, -y / scale];
  const [right, bottom] = [left + c.canvas.clientWidth / scale, top + c.canvas.clientHeight / scale];
  c.scale(devicePixelRatio, devicePixelRatio);
  c.translate(x, y);
  c.scale(scale, scale);
  c.lineCap = c.lineJoin = "round";

  const seen = lines.filter((l) => boxes[l.from].y < bottom && boxes[l.to].y > top);
  c.strokeStyle = colours.edge;
  for (const faint of [true, false]) {
    const kind = seen.filter((l) => Boolean(l.faint) === faint);
    const stride = Math.ceil(kind.length / maxLines);
    c.lineWidth = (faint ? 0.6 : 1) / scale;
    c.globalAlpha = faint ? 0.4 : Math.max(0.4, Math.min(1, 200 / kind.length));
    for (let i = 0; i < kind.length; i += stride) strokeLine(c, scene.drawing, kind[i]);
  }

  const near = scale >= legible;
  c.font = `12px ${getComputedStyle(c.canvas).getPropertyValue("--mono")}`;
  c.textBaseline = "middle";
  const paintBox = (/** @type {number} */ i) => {
    const [box, state] = [boxes[i], scene.states[i]];
    const start = box.x - box.width / 2;
    if (start > right || start + box.width < left || box.y - height > bottom || box.y + height < top) return;
    const [strength, tint] = [scene.wanted(i) ? 1 : 0.22, tints[state] ?? 0];
    c.fillStyle = colours[state];
    if (height * scale < 4) {
      c.globalAlpha = strength * (0.2 + 0.8 * Math.sqrt(tint));
      c.fillRect(start, box.y - height / 2, box.width, height);
      return;
    }
    c.beginPath();
    c.roundRect(start, box.y - height / 2, box.width, height, near ? 6 : 0);
    c.globalAlpha = 1;
    c.fillStyle = colours.paper;
    c.fill();
    c.globalAlpha = strength * (near ? tint : Math.min(1, 2 * tint));
    c.fillStyle = c.strokeStyle = colours[state];
    c.fill();
    c.globalAlpha = strength * (near ? 0.55 : 0.4);
    c.lineWidth = 1 / scale;
    c.stroke();

    c.globalAlpha = strength;
    const solid = tint * strength === 1;
    if (solid) c.strokeStyle = colours.paper;
    c.fillStyle = solid ? colours.paper : state === "skipped" ? colours.faint : colours.ink;
    if (near) c.fillText(box.label, start + 28, box.y + 0.5, box.width - 34);
    const size = near ? 1 : 1.9;
    c.save();
    c.translate(near ? start + 10 : box.x - 6 * size, box.y - 6 * size);
    c.scale(size, size);
    c.lineWidth = 1.7;
    c.stroke(shapes[state]);
    c.restore();
  };
  for (let i = 0; i < boxes.length; i++) paintBox(i);

  const chosen = boxes[scene.selected];
  if (!chosen) return;
  const own = lines.filter((l) => l.from === scene.selected || l.to === scene.selected);
  c.strokeStyle = colours.accent;
  c.lineWidth = (own.length > 50 ? 0.7 : 1.6) / scale;
  c.globalAlpha = own.length > 50 ? 0.4 : 1;
  for (const line of own) strokeLine(c, scene.drawing, line);
  if (near) for (const line of own) paintBox(line.from + line.to - scene.selected);
  paintBox(scene.selected);
  const gap = 3 / scale;
  c.globalAlpha = 1;
  c.strokeStyle = colours.accent;
  c.lineWidth = 2 / scale;
  c.beginPath();
  c.roundRect(
    chosen.x - chosen.width / 2 - gap,
    chosen.y - height / 2 - gap,
    chosen.width + 2 * gap,
    height + 2 * gap,
    6 + gap,
  );
  c.stroke();
}

/** @param {CanvasRenderingContext2D} c @param {Drawing} drawing @param {Line} line */
function strokeLine(c, { boxes, box_height }, line) {
  const half = box_height / 2;
  let [x, y] = [boxes[line.from].x, boxes[line.from].y + half];
  const curveTo = (/** @type {number} */ toX, /** @type {number} */ toY) => {
    c.bezierCurveTo(x, (y + toY) / 2, toX, (y + toY) / 2, toX, toY);
    [x, y] = [toX, toY];
  };
  c.beginPath();
  c.moveTo(x, y);
  for (const [viaX, viaY] of line.via ?? []) {
    curveTo(viaX, viaY - half);
    curveTo(viaX, viaY + half);
  }
  curveTo(boxes[line.to].x, boxes[line.to].y - half);
  c.stroke();
}
