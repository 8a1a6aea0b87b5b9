/** Every build error. A code keeps its meaning for good, and docs/build-errors.md has an example of each. */
export const Code = {
  // Annotations and their attributes
  UnknownAttribute: 970101,
  NotConstant: 970102,
  RepeatedAnnotation: 970103,
  WrongTarget: 970104,
  BadDuration: 970105,
  UnknownCompletion: 970106,
  BadName: 970107,
  UnregisteredName: 970108,
  ConflictingAnnotations: 970109,
  NotForEndpoints: 970110,
  EventStream: 970111,

  // Key expressions
  KeySyntax: 970201,
  UnknownParameter: 970202,
  UnknownMember: 970203,
  BadCall: 970204,
  ConstantKey: 970205,
  NullableKey: 970206,
  KeyType: 970207,
  UnsupportedSpel: 970208,
  MissingKey: 970209,

  // Results
  MissingCodec: 970301,
  NeedlessCodec: 970302,
  UnfaithfulCodec: 970303,
  CodecForAnotherType: 970304,
  EscapingConnection: 970305,

  // Methods
  NotAPromise: 970401,
  Generator: 970402,
  RedeclaredParameter: 970403,

  // Scopes
  SharedScope: 970501,
  InheritedScope: 970502,
  NoDefaultScope: 970503,

  // Deduplication
  KeyParameterCount: 970601,
  KeyParameterType: 970602,
  KeyWithoutDeduplicated: 970603,
  NoCanonicalForm: 970604,
} as const;

export type Code = (typeof Code)[keyof typeof Code];

/** Offsets in a text: `start` is in the span and `end` is not. */
export interface Span {
  readonly start: number;
  readonly end: number;
}
