// Runs one part, so that its heap and its compiled code owe nothing to the parts before it.
const { measure }: { measure: () => Promise<void> } = await import(`./${process.argv[2]}.js`);
await measure();
