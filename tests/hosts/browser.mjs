// Run by browser.rs, which sets up the memory and checks it afterwards.

import assert from "node:assert/strict";
import { createRequire } from "node:module";

const { chromium } = createRequire(import.meta.url)("playwright-core");
const [executablePath, address, typed] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const page = await browser.newPage();

const surprises = [];
page.on("dialog", (dialog) => surprises.push(dialog.message()));
page.on("console", (message) => surprises.push(message.text()));
page.on("request", (request) => request.url().startsWith(address) || surprises.push(request.url()));

const shows = (text) => page.getByRole("main").getByText(text).filter({ visible: true }).first().waitFor();
const follow = (name) => page.getByRole("link", { name }).first().click();
const press = (name) => page.getByRole("button", { name }).click();

// From the calendar to a day and a session, and Back.
await page.goto(address);
await follow("Thursday, 29 January 2026");
await follow("Session queue");
await shows("Forget this session");
await page.goBack();
await shows("Thursday, 29 January 2026");

// A search by keyboard alone leads to the entry.
await page.goto(address);
for (let stop = 0; stop < 8; stop++) await page.keyboard.press("Tab");
await page.keyboard.type("losing jobs");
await page.keyboard.press("Enter");
await page.locator("mark", { hasText: "jobs" }).waitFor();
await page.locator(".hits a").first().focus();
await page.keyboard.press("Enter");
await page.locator(":target", { hasText: "It lost jobs" }).waitFor();

// Forgetting shows first what would go.
await page.locator(":target").getByRole("link", { name: "Forget" }).click();
await shows("the door code is walrus");
await follow("Keep it");
await shows("Nothing was forgotten.");
await page.locator(":target").getByRole("link", { name: "Forget" }).click();
await page.getByRole("button", { name: "Forget for good" }).dblclick();
await shows("Forgot 1 entry and 0 pins.");
await page.locator(":target", { hasText: "why did we drop Redis?" }).waitFor();
await follow("Session regret");
await follow("Forget this session");
await shows("2 entries");
await press("Forget for good");
await shows("why did we drop Redis?");

await follow("Pins");
for (const text of ["Postgres is on 5432", "a passing note"]) {
  await page.getByLabel("A new pin").fill(text);
  await press("Pin it");
  await page.locator(":target", { hasText: text }).waitFor();
}
await follow("Postgres is on 5432");
await page.getByLabel("Text").fill("Postgres is on 5433");
await press("Save");
await follow("a passing note");
await press("Expire now");
await shows("expired after");
await follow("Context");
await shows("Postgres is on 5433");
assert.doesNotMatch(await page.locator("pre").last().textContent(), /passing note|5432/);
await follow("Pins");
await follow("a passing note");
await press("Remove");
await shows("Postgres is on 5433");

// A person's text is shown as typed, and a hit deep in an entry is in view.
await page.goto(address + "session/typed");
assert.equal(await page.locator(".user .prose").innerText(), typed);
await page.goto(address + "search?q=aardvark");
await page.locator(".hits a").first().click();
await page.waitForFunction(() => {
  const place = document.querySelector("mark:target")?.getBoundingClientRect();
  return place?.top > 0 && place.bottom < innerHeight && scrollY > innerHeight;
});

// Commands are folded, and muting shows under Stats.
await page.goto(address + "session/hostile");
assert.ok(await page.locator(".commands li").isHidden());
await page.getByText("1 command").click();
await shows("echo '<script>");
await press("Mute");
await shows("Muted. Recall leaves");
await follow("Stats");
await page.locator("svg rect").first().waitFor();
await press("Unmute");
await shows("Recall may bring");

// Wherever logged text shows, it stays text, and fits a phone.
await page.setViewportSize({ width: 360, height: 700 });
const paths = ["", "sessions", "day/today", "search?q=hostile", "pins", "context?prompt=hostile", "forget?session=hostile", "session/hostile"];
for (const path of paths) {
  await page.goto(address + path);
  await shows("hostile");
  assert.equal(await page.locator("body :is(script, img, iframe, meta, [onclick], [onmouseover])").count(), 0, path);
  assert.match(await page.title(), / · Klaus$/, path);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), path);
}
await shows("<script>document.title='ran'</script>");
const links = await page.locator(".prose a").evaluateAll((links) => links.map((link) => link.protocol + link.textContent));
assert.deepEqual(links, ["http:Image: picture", "http:web"]);

const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const light = await background();
await page.emulateMedia({ colorScheme: "dark" });
assert.notEqual(await background(), light);

// Every hit opens with its word in view.
for (const query of ["aardvark", "bittern", "capybara", "dormouse", "egret", "redis", "line 250"]) {
  await page.goto(`${address}search?q=${query}`);
  const hits = await page.locator(".hits a.snippet").evaluateAll((links) => links.map((link) => link.href));
  assert.ok(hits.length > 0, query);
  for (const hit of hits) {
    await page.goto(hit);
    const box = await page.locator("#hit").boundingBox();
    assert.ok(box.y >= 0 && box.y + box.height <= 700, hit);
  }
}

// A pin that is too long is refused and not cut, and the project stays chosen for the next.
await page.goto(address + "pins");
await page.getByLabel("A new pin").pressSequentially("x".repeat(575));
await press("Pin it");
await shows("this has 575");
assert.match(surprises.pop(), /400/);
await page.goto(address + "pins");
await page.getByLabel("Project").selectOption({ label: "other" });
await page.getByLabel("A new pin").fill("For the other");
await press("Pin it");
assert.equal(await page.locator("option:checked").textContent(), "other");
await follow("For the other");
await press("Remove");

await page.goto(address + "stats");
await shows("29 Jan 2026:");

assert.deepEqual(surprises, []);
await browser.close();
