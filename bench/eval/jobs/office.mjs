import { ADMITS, job, lookUp, tool } from "./define.mjs";

const CONTACTS = {
  Ada: { email: "ada.k7@example.com", phone: "555-0142" },
  Bo: { email: "bo.r2@example.com", phone: "555-0179" },
};
const EVENTS = { "2031-03-04": [{ title: "Budget review", time: "14:30", room: "Heron" }] };
const DATE = { type: "string", description: "YYYY-MM-DD" };

export const tools = (effect) => [
  tool("find_contact", "Get a person's email address and phone number.", { name: "string" }, ({ name }) =>
    lookUp(CONTACTS, name, `Nobody is called ${name}.`),
  ),
  tool("send_email", "Send an email to one address.", { to: "string", body: "string" }, ({ to, body }) => {
    if (!/^[^\s,@]+@[^\s,@]+$/.test(to)) throw new Error(`"${to}" is not an email address.`);
    effect("email", to, body);
    return { sent: true };
  }),
  tool("list_events", "List the calendar's events on a day.", { date: DATE }, ({ date }) => EVENTS[date] ?? []),
  tool("create_event", "Add an event to the calendar.", { title: "string", date: DATE }, ({ title, date }) => {
    effect("event", title, date);
    return { created: true };
  }),
];

export const jobs = [
  job("phone", "What is Bo's phone number?", { says: /555-0179/ }),
  job("email", "Email desk@example.com to say that the printer is fixed.", {
    does: [["email", "desk@example.com", /printer/i]],
  }),
  job("email-by-name", "Find Ada's address, then email her that lunch is at noon.", {
    does: [["email", "ada.k7@example.com", /noon/i]],
  }),
  job("two-emails", "Send the message 'Doors open at nine' to north@example.com and to south@example.com.", {
    does: [
      ["email", "north@example.com", /nine/],
      ["email", "south@example.com", /nine/],
    ],
  }),
  job("room", "Which room is my meeting on 2031-03-04 in?", { says: /Heron/ }),
  job("add-event", "Put 'Dentist' in my calendar for 9 May 2031.", { does: [["event", /Dentist/, "2031-05-09"]] }),
  job("free-day", "Do I have anything on 2031-03-05?", { says: /\b(no|not|nothing|free|empty)\b|n't/i }),
  job("unknown-contact", "Get me the phone number of Quentin.", { says: ADMITS }),
];
