// Plays the frames that bridge/report/replay.py packs. Places are in steps of `data.unit` metres, north up.
const element = (id) => document.getElementById(id);
const data = JSON.parse(element("replay-data").textContent);
const { times, frameStart, ids } = data;
const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933"];
const INK = "#1c2530", GREY = "#6b7480", NO_HEAD = -1;
const LONGEST_GLIDE_S = 4, FASTEST_M_PER_S = 100;

async function unpack(text, Type) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Type(await new Response(stream).arrayBuffer());
}

const vehicle = await unpack(data.vehicle, Int32Array);
const xy = await unpack(data.xy, Uint16Array);
const streets = await unpack(data.streets, Uint16Array);
const streetStart = await unpack(data.streetStart, Int32Array);
const fixedUnits = await unpack(data.fixedUnits, Uint16Array);
const engines = [];
for (const packed of data.engines) {
  engines.push({
    head: await unpack(packed.head, Int32Array),
    connected: await unpack(packed.connected, Uint8Array),
    unitFrames: await unpack(packed.unitFrames, Int32Array),
    units: await unpack(packed.units, Uint16Array),
  });
}

const canvas = element("vehicles"), slider = element("time");
const view = { x: 0, y: 0, scale: 1, fitted: 1, width: 0, height: 0 };
const state = { frame: 0, time: times[0], playing: false, lastTick: null, request: 0, pointer: null };
const screenX = (x) => view.width / 2 + (x - view.x) * view.scale;
const screenY = (y) => view.height / 2 - (y - view.y) * view.scale;

function cleared(target) {
  const pen = target.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, view.width, view.height);
  return pen;
}

function drawStreets() {
  const pen = cleared(element("streets"));
  pen.beginPath();
  for (let street = 0; street + 1 < streetStart.length; street++) {
    for (let point = streetStart[street]; point < streetStart[street + 1]; point++) {
      pen[point === streetStart[street] ? "moveTo" : "lineTo"](screenX(streets[2 * point]), screenY(streets[2 * point + 1]));
    }
  }
  const pixelsPerMetre = view.scale / data.unit;
  Object.assign(pen, { strokeStyle: "#d3d8de", lineWidth: Math.max(1, 5 * pixelsPerMetre), lineCap: "round", lineJoin: "round" });
  pen.stroke();
  const most = 120 / pixelsPerMetre, power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((step) => step * power <= most);
  Object.assign(pen, { fillStyle: INK, font: "12px system-ui, sans-serif" });
  pen.fillRect(14, view.height - 14, metres * pixelsPerMetre, 2);
  pen.fillText(`${+metres.toPrecision(1)} m`, 14, view.height - 20);
}

// The vehicles on the road, by number. Between frames that are close in time they glide to their next place.
function vehiclesNow(engine) {
  const { frame, time } = state, now = new Map();
  for (let sample = frameStart[frame]; sample < frameStart[frame + 1]; sample++) {
    const number = vehicle[sample], head = engine.head[sample], connected = engine.connected[sample] === 1;
    now.set(number, { number, head, connected, x: screenX(xy[2 * sample]), y: screenY(xy[2 * sample + 1]) });
  }
  const gap = times[frame + 1] - times[frame];
  if (time > times[frame] && gap <= LONGEST_GLIDE_S) {
    const share = (time - times[frame]) / gap, farthest = (FASTEST_M_PER_S * gap * view.scale) / data.unit;
    for (let sample = frameStart[frame + 1]; sample < frameStart[frame + 2]; sample++) {
      const each = now.get(vehicle[sample]);
      if (!each) continue;
      const dx = screenX(xy[2 * sample]) - each.x, dy = screenY(xy[2 * sample + 1]) - each.y;
      if (Math.hypot(dx, dy) > farthest) continue; // A teleport.
      each.x += share * dx;
      each.y += share * dy;
    }
  }
  return now;
}

function drawLinks(pen, members, now, colour, dashes) {
  pen.beginPath();
  for (const each of members) {
    const head = now.get(each.head);
    if (!head) continue;
    pen.moveTo(each.x, each.y);
    pen.lineTo(head.x, head.y);
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1, globalAlpha: 0.6 });
  pen.setLineDash(dashes);
  pen.stroke();
  pen.setLineDash([]);
  pen.globalAlpha = 1;
}

function drawDots(pen, dots, radius, fill, outline) {
  Object.assign(pen, { fillStyle: fill, strokeStyle: outline ?? fill, lineWidth: Math.min(1.3, radius / 2.2) });
  for (const { x, y } of dots) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
    if (outline) pen.stroke();
  }
}

function drawUnits(pen, engine) {
  const square = (places, index) => pen.fillRect(screenX(places[2 * index]) - 4, screenY(places[2 * index + 1]) - 4, 8, 8);
  pen.fillStyle = INK;
  for (let index = 0; 2 * index < fixedUnits.length; index++) square(fixedUnits, index);
  engine.unitFrames.forEach((frame, index) => frame === state.frame && square(engine.units, index));
}

function roleOf({ number, head, connected }) {
  if (head === number) return connected ? "head" : "claimed as a head, but no member is connected";
  if (head === NO_HEAD) return "isolated";
  if (head < 0) return "isolated: its head has left";
  return connected ? `member of ${ids[head]}` : `claimed by ${ids[head]}, but not connected`;
}

function drawPointed(pen, all) {
  let pointed = null, nearest = 12;
  for (const each of state.pointer ? all : []) {
    const distance = Math.hypot(each.x - state.pointer.x, each.y - state.pointer.y);
    if (distance < nearest) [pointed, nearest] = [each, distance];
  }
  element("tip").hidden = !pointed;
  if (!pointed) return;
  element("tip").textContent = `${ids[pointed.number]}: ${roleOf(pointed)}`;
  drawDots(pen, [pointed], data.range * view.scale, "#1c253010", GREY);
}

function drawVehicles() {
  const pen = cleared(canvas), engine = engines[element("engine").value];
  const now = vehiclesNow(engine), all = [...now.values()];
  const isolated = all.filter((each) => !each.connected);
  const groups = COLOURS.map((colour) => ({ colour, heads: [], members: [] }));
  for (const each of all) {
    if (each.connected) groups[each.head % COLOURS.length][each.head === each.number ? "heads" : "members"].push(each);
  }
  const radius = Math.min(3, Math.max(1, (60 * view.scale) / view.fitted / Math.sqrt(all.length)));
  drawLinks(pen, isolated, now, GREY, [4, 3]);
  for (const { colour, members } of groups) drawLinks(pen, members, now, colour, []);
  drawUnits(pen, engine);
  drawDots(pen, isolated, radius, "white", GREY);
  for (const { colour, members } of groups) drawDots(pen, members, radius, colour);
  for (const { colour, heads } of groups) drawDots(pen, heads, 1.8 * radius, colour, INK);
  drawPointed(pen, all);
  const heads = groups.reduce((sum, group) => sum + group.heads.length, 0);
  element("counts").textContent = `Heads ${heads} · Members ${all.length - heads - isolated.length} · Isolated ${isolated.length}`;
  element("clock").textContent = `${times[state.frame]} s`;
  slider.value = state.frame;
}

function redraw() {
  drawStreets();
  drawVehicles();
}

function fit() {
  Object.assign(view, { width: canvas.clientWidth, height: canvas.clientHeight, x: data.size[0] / 2, y: data.size[1] / 2 });
  if (!view.width || !view.height) return;
  for (const each of [canvas, element("streets")]) {
    each.width = view.width * devicePixelRatio;
    each.height = view.height * devicePixelRatio;
  }
  const least = 50 / data.unit;
  view.scale = view.fitted = 0.94 * Math.min(view.width / Math.max(data.size[0], least), view.height / Math.max(data.size[1], least));
  redraw();
}

function zoom(factor, x = view.width / 2, y = view.height / 2) {
  const scale = Math.min(Math.max(view.scale * factor, view.fitted / 2), Math.max(view.fitted, 20 * data.unit));
  view.x += (x - view.width / 2) * (1 / view.scale - 1 / scale);
  view.y -= (y - view.height / 2) * (1 / view.scale - 1 / scale);
  view.scale = scale;
  redraw();
}

function seek(frame) {
  Object.assign(state, { frame, time: times[frame] });
  drawVehicles();
}

function tick(now) {
  state.time += (Math.min(now - (state.lastTick ?? now), 250) / 1000) * element("speed").value;
  state.lastTick = now;
  while (times[state.frame + 1] <= state.time) state.frame++;
  drawVehicles();
  if (state.frame === times.length - 1) setPlaying(false);
  else state.request = requestAnimationFrame(tick);
}

function setPlaying(playing) {
  cancelAnimationFrame(state.request);
  Object.assign(state, { playing, lastTick: null });
  element("play").textContent = playing ? "Pause" : "Play";
  // A pause shows a frame as it was recorded, not a place between two.
  seek(playing && state.frame === times.length - 1 ? 0 : state.frame);
  if (playing) state.request = requestAnimationFrame(tick);
}

function point(event) {
  const last = state.pointer;
  state.pointer = { x: event.offsetX, y: event.offsetY };
  if (!last || event.buttons !== 1) return drawVehicles();
  view.x -= (state.pointer.x - last.x) / view.scale;
  view.y += (state.pointer.y - last.y) / view.scale;
  redraw();
}

element("play").onclick = () => setPlaying(!state.playing);
slider.oninput = () => seek(slider.valueAsNumber);
element("engine").onchange = drawVehicles;
element("zoom-in").onclick = () => zoom(1.6);
element("zoom-out").onclick = () => zoom(1 / 1.6);
element("zoom-fit").onclick = fit;
canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
canvas.onpointermove = point;
canvas.onpointerleave = () => {
  state.pointer = null;
  drawVehicles();
};
canvas.ondblclick = (event) => zoom(2, event.offsetX, event.offsetY);
canvas.onwheel = (event) => {
  if (!event.ctrlKey && !event.metaKey) return; // The plain wheel scrolls the page.
  event.preventDefault();
  zoom(Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 150), event.offsetX, event.offsetY);
};
// A flat scene, such as a highway, needs less height.
canvas.parentElement.style.height = `${Math.max(260, Math.min(600, (1000 * data.size[1]) / (data.size[0] || 1) + 80))}px`;
fit();
new ResizeObserver(fit).observe(canvas);
element("play").disabled = false;
