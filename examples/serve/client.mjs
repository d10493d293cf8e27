// Drives a day through `magnet serve` from JavaScript: node client.mjs JOURNAL
// The robots here are pretend ones, which take up to a fifth more or less than the fleet expects.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const server = spawn("magnet", ["serve", process.argv[2] ?? "fleet.jsonl"], { stdio: ["pipe", "pipe", "inherit"] });
const answers = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
let lastId = 0;

async function tell(event) {
  server.stdin.write(JSON.stringify({ id: ++lastId, ...event }) + "\n");
  const answer = JSON.parse((await answers.next()).value);
  if (!answer.ok) throw new Error(answer.error);
  return answer;
}

let seed = 1;
const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
const roughly = (time) => time * (0.8 + 0.4 * random());

const wards = ["Ward 1", "Ward 2", "Ward 3"];
const battery = { capacity: 100, reserve: 10, per_time: 1, charge_rate: 5 };
await tell({
  event: "create_fleet",
  robots: ["Tug 1", "Tug 2"].map((name) => ({ name, speed: 40, node: "Stores", payload: 2, battery })),
  lanes: ["Stores", ...wards].map((node, at) => ({ from: "Hall", to: node, distance: 40 + 30 * at })),
  nodes: [
    { name: "Hall", location: [0, 0] },
    { name: "Stores", location: [-40, 0] },
    { name: "Ward 1", location: [0, 70] },
    { name: "Ward 2", location: [100, 0] },
    { name: "Ward 3", location: [0, -130] },
  ],
  chargers: [{ name: "Dock", node: "Stores", slots: 1 }],
  time_unit: "min",
  time_origin: "08:00:00",
});

// What is yet to happen. The calls for linen are known here, but not to the fleet.
let agenda = [];
for (let job = 1, now = 0; job <= 40; job++, now += 24 * random()) {
  const pickup = { name: `Fetch linen ${job}`, duration: 1, node: "Stores" };
  const dropoff = { name: `Bring linen ${job}`, duration: 1, node: wards[job % 3], soft_deadline: now + 25 };
  agenda.push({ event: "add_shipment", pickup, dropoff, load: 1, now });
}

const lengths = new Map();
let delivered = 0;
while (agenda.length) {
  const event = agenda.sort((one, other) => one.now - other.now).shift();
  const { now, recalled, moves, next_time } = await tell(event);
  if (event.event === "start_task") {
    agenda.push({ event: "finish_task", name: event.name, now: now + lengths.get(event.name) });
  }
  if (event.event === "finish_task" && event.name.startsWith("Bring")) delivered++;
  agenda = agenda.filter((each) => each.event !== "decide" && !recalled.some((move) => move.task === each.name));
  for (const move of moves) {
    const length = move.finish - move.start;
    lengths.set(move.task, move.charger ? length : roughly(length));
    agenda.push({ event: "start_task", name: move.task, now: move.after.length ? move.start : now + roughly(move.start - now) });
  }
  if (next_time !== null) agenda.push({ event: "decide", now: next_time });
}
server.stdin.end();
console.log(`${delivered} loads delivered, in ${lastId} messages`);
