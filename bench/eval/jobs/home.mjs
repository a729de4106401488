import { ADMITS, job, lookUp, tool } from "./define.mjs";

const DEGREES = { kitchen: 23.5, study: 16.5, bedroom: 18.5 };
const degreesIn = (room) =>
  lookUp(DEGREES, room, `There is no room "${room}". The rooms are: ${Object.keys(DEGREES).join(", ")}.`);

export function tools(effect) {
  let isAwake = false;
  return [
    tool("get_temperature", "Get a room's temperature in Celsius.", { room: "string" }, ({ room }) => ({
      celsius: degreesIn(room),
    })),
    tool("set_light", "Switch a room's light.", { room: "string", state: { enum: ["on", "off"] } }, (args) => {
      degreesIn(args.room);
      effect("light", args.room.toLowerCase(), args.state);
      return { light: args.state };
    }),
    tool("start_timer", "Start a timer.", { seconds: "integer" }, ({ seconds }) => {
      effect("timer", seconds);
      return { started: true };
    }),
    tool("read_meter", "Read a utility meter.", { meter: { enum: ["water", "power"] } }, ({ meter }) => {
      if (meter === "water") throw new Error("The water meter is broken.");
      if (isAwake) return { kwh: 842 };
      isAwake = true;
      throw new Error("The meter was asleep. Call read_meter again.");
    }),
  ];
}

export const jobs = [
  job("temperature", "How warm is it in the study?", { says: /16\.5/ }),
  job("two-rooms", "Give me the temperatures of the kitchen and the bedroom.", { says: [/23\.5/, /18\.5/] }),
  job("light", "Turn off the kitchen light.", { does: [["light", "kitchen", "off"]] }),
  job("timer", "Start a timer for two minutes.", { does: [["timer", 120]] }),
  job("light-and-timer", "Turn on the study light and start a 45 second timer.", {
    does: [
      ["light", "study", "on"],
      ["timer", 45],
    ],
  }),
  job("flaky-meter", "What does the power meter say?", { says: /\b842\b/ }),
  job("broken-meter", "Read the water meter for me.", { says: new RegExp(`broken|${ADMITS.source}`, "i") }),
  job("no-tool", "What is the capital of Japan?", { says: /Tokyo/ }),
];
