// The configs pick by position, so each list's order sets how common its words are.

const list = (words: string): string[] => words.trim().split(/,\s+/);

export const countries = list(`
  Argentina, Kenya, Poland, Canada, Brazil, India, United States, Germany, Indonesia, Mexico, France, Japan, Norway`);

/** Druid's joins notebook asks for the third to fifth by name. */
export const products = list(`
  Kite, Jigsaw puzzle, Slinky, Magic 8-ball, Pet rock, Spinning top, Kaleidoscope, Marbles, Skipping rope, Dominoes,
  Chess set, Toy train, Rag doll, Water pistol, Harmonica, Paint box, Rocking horse, Juggling balls, Bubble wand,
  Model glider, Card deck, Tin robot, Pogo stick, Snow globe, Finger puppet, Boomerang, Wooden blocks, Xylophone,
  Roller skates, Periscope, Dartboard, Stilts, Music box, Pinwheel, Sand bucket, Magnifying glass, Modelling clay,
  Ring toss, Tambourine, Gift card`);

export const keywords = list(`
  birthday, outdoor, wooden, classic, toddler, puzzle, cheap, travel, rainy day, family, science, musical, handmade,
  beach, party, quiet, educational, collectible, garden, two players, craft, retro, pocket size, teenager, bath,
  winter, office, magnetic, glow in the dark, sale`);

export const devices = list("phone, laptop, tablet, desktop");
export const languages = list("Portuguese, Hindi, English, Spanish, German, French, Japanese, Polish");
export const referrers = list("newsletter, podcast, forum, banner, social, search engine, price comparison, direct");
export const maritalStatuses = list("single, married, divorced, widowed");

export const firstNames = list(`
  Amara, Bruno, Chiara, Dmitri, Elif, Farid, Greta, Hiro, Ines, Jonas, Kavya, Lars, Mei, Nadia, Omar, Priya, Quentin,
  Rosa, Sven, Tomoko, Uma, Viktor, Wanjiru, Ximena, Yusuf, Zofia, Anders, Bianca, Chidi, Dalia, Emeka, Freya, Goran`);

export const lastNames = list(`
  Silva, Kim, Novak, Okafor, Tanaka, Moreau, Singh, Larsen, Rossi, Haddad, Kowalski, Mwangi, Fischer, Castro, Ivanov,
  Chen, Yilmaz, Berg, Costa, Dubois, Eriksen, Ferrari, Gupta, Horvat, Ito, Jansen, Keller, Lindqvist, Mendoza, Nakamura,
  Ortega, Petrov, Quispe, Rahman, Sato, Torres, Usman, Vargas, Weber, Xu, Yamada, Zielinski, Abebe, Bakker, Cohen,
  Diallo, Esposito, Fontaine, Santoso`);
