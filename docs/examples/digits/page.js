// Keeps the strokes of a drawing, makes of them a picture like MNIST's, and shows what reader.c says of that.
"use strict";

// MNIST scaled each digit to fit a box of 20 pixels, and put its centre of mass at pixel (14, 14) of 28 x 28.
const SIDE = 28, BOX = 20, CENTRE = 14;
const PEN = 2.4; // the width of its typical stroke, in pixels

const element = id => document.getElementById(id);
const pad = element("pad"), seen = element("seen").getContext("2d", {willReadFrequently: true});
const bars = Array.from("0123456789", digit =>
    element("bars").appendChild(Object.assign(document.createElement("div"), {textContent: digit})));

let strokes = []; // each a list of points, in the pad's pixels
let reader = null; // the WebAssembly module, once it has loaded

// Draws each point at `place(point)`.
function paint(context, colour, width, place) {
    context.clearRect(0, 0, context.canvas.width, context.canvas.height);
    Object.assign(context, {strokeStyle: colour, lineWidth: width, lineCap: "round", lineJoin: "round"});
    context.beginPath();
    for (const stroke of strokes) {
        const [x, y] = place(stroke[0]);
        context.moveTo(x + 0.01, y); // a line without length is not drawn, and a tap is to leave a dot
        stroke.forEach(point => context.lineTo(...place(point)));
    }
    context.stroke();
}

function inkOf(context) {
    return new Uint8Array(context.getImageData(0, 0, SIDE, SIDE).data.filter((_, at) => at % 4 === 3));
}

function centreOfMass(ink) {
    const sum = weight => ink.reduce((total, value, at) => total + value * weight(at), 0), mass = sum(() => 1);
    return [sum(at => at % SIDE) / mass, sum(at => Math.floor(at / SIDE)) / mass];
}

// The strokes are scaled before they are painted, so a small digit gets the same pen as a large one.
function picture() {
    const points = strokes.flat();
    const [[left, right], [top, bottom]] = [0, 1].map(axis =>
        [Math.min, Math.max].map(extreme => points.reduce((most, point) => extreme(most, point[axis]), points[0][axis])));
    const scale = (BOX - PEN) / Math.max(right - left, bottom - top, 1);
    const paintAround = (middleX, middleY) => paint(seen, "#fff", PEN, ([x, y]) =>
        [middleX + (x - (left + right) / 2) * scale, middleY + (y - (top + bottom) / 2) * scale]);
    paintAround(CENTRE, CENTRE);
    paintAround(...centreOfMass(inkOf(seen)).map(found => CENTRE + (CENTRE - found)));
    return inkOf(seen);
}

function readDigit(pixels) {
    const address = reader.ccall("read_digit", "number", ["array"], [pixels]);
    if (!address)
        throw new Error(reader.ccall("snn_last_error", "string"));
    return bars.map((_, digit) => reader.getValue(address + 4 * digit, "float"));
}

function show(probabilities) {
    const best = probabilities.indexOf(Math.max(...probabilities));
    element("answer").value = best < 0 ? "" : best;
    element("status").textContent = best < 0 ? "Ready" : `${Math.floor(100 * probabilities[best])}% sure`;
    bars.forEach((bar, digit) => {
        bar.style.setProperty("--share", `${100 * (probabilities[digit] ?? 0)}%`);
        bar.classList.toggle("best", digit === best);
    });
}

function update() {
    document.body.classList.toggle("drawn", strokes.length > 0);
    paint(pad.getContext("2d"), getComputedStyle(pad).color, pad.width / 20, point => point);
    seen.clearRect(0, 0, SIDE, SIDE);
    if (reader)
        show(strokes.length ? readDigit(picture()) : []);
}

// Only the first finger draws.
function extendStroke(event) {
    if (event.isPrimary && pad.hasPointerCapture(event.pointerId)) {
        strokes.at(-1)?.push([event.offsetX, event.offsetY].map(offset => offset * pad.width / pad.clientWidth));
        update();
    }
}

pad.addEventListener("pointerdown", event => {
    if (event.isPrimary && event.button === 0) {
        pad.setPointerCapture(event.pointerId);
        strokes.push([]);
        extendStroke(event);
    }
});
pad.addEventListener("pointermove", extendStroke);
// Otherwise a quick stroke counts as a fling, and the next tap only stops that.
pad.addEventListener("touchstart", event => event.preventDefault());
element("clear").addEventListener("click", () => {
    strokes = [];
    update();
});

const fail = error => element("status").textContent = error.message ?? error;
loadReader().then(module => {
    reader = module;
    update();
}, fail);
addEventListener("error", fail);
