/** A PDF with a page for each text, and a line for each of its lines. `padding` makes it large. */
export function pdf(pages, padding = 0) {
  const kids = pages.map((_, i) => `${4 + 2 * i} 0 R`).join(" ");
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Kids[${kids}]/Count ${pages.length}>>`,
    "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ...pages.flatMap((text, i) => {
      const lines = text.split("\n").map((line) => `(${line}) '`);
      const drawing = `BT /F1 9 Tf 10 TL 20 780 Td ${lines.join(" ")} ET`;
      const page = `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents ${5 + 2 * i} 0 R/Resources<</Font<</F1 3 0 R>>>>>>`;
      return [page, `<</Length ${drawing.length}>>\nstream\n${drawing}\nendstream`];
    }),
  ];
  let file = `%PDF-1.4\n%${"p".repeat(padding)}\n`;
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [i, object] of objects.entries()) {
    table += `${String(file.length).padStart(10, "0")} 00000 n \n`;
    file += `${i + 1} 0 obj\n${object}\nendobj\n`;
  }
  return Buffer.from(
    `${file}${table}trailer\n<</Size ${objects.length + 1}/Root 1 0 R>>\nstartxref\n${file.length}\n%%EOF\n`,
  );
}

export const invoice = {
  mimeType: "application/pdf",
  name: "invoice.pdf",
  data: pdf(["Total due: 4711 euros"], 20_000),
};
export const BASE64 = invoice.data.toString("base64");
