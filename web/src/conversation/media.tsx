import type { JSX } from "preact";
import { type Content, isFile } from "../../../src/core/messages.ts";
import { oneLine, short } from "../format.ts";
import { Icon } from "../parts/icon.tsx";

/** A message's files and images. One at an address is named and never fetched. */
export function Media({ content }: { content: Content }): JSX.Element {
  return (
    <>
      {content.filter(isFile).map(({ file }, i) => (
        <p key={i} class="hint file">
          <Icon name="clip" /> <bdi>{file.name}</bdi> {file.size !== undefined && `${short(file.size)} bytes`}
        </p>
      ))}
      {content
        .filter((part) => part.type === "image")
        .map((image, i) =>
          "url" in image ? (
            <p key={`url ${i}`} class="hint">
              Image at {oneLine(image.url)}
            </p>
          ) : (
            <img
              key={`data ${i}`}
              class="attachment"
              alt={`Attachment ${i + 1}`}
              src={`data:${image.mimeType};base64,${image.data}`}
            />
          ),
        )}
    </>
  );
}
